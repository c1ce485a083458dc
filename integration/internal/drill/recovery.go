package drill

// The commands of "Recovery" in docs/operations.md, after a loss that no holder was there to see
// and that no quarantine covers.

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/idlog"
	"github.com/uidgen/uidgen/uid"
)

// With one worker ID, every start gets the same. The IDs lead the clock by more than a
// quarantine lasts. The starts that follow may lead further, and so need not wait for the floor.
const (
	oneWorker = "--layout standard --id-count 1"
	borrow    = "next -n 1400000 --max-lead 3m"
	restart   = "next -n 100000 --max-lead 1h"
)

// RecoverFromARestore takes the shell's new store back to a copy, and recovers it with --after or
// with --max-lead. IDs must repeat before the command, and not after it.
func RecoverFromARestore(t *testing.T, shell *clitest.Shell, byHighestID bool, backUp func() (restore func())) {
	shell.OK("init " + oneWorker)
	restore := backUp()
	lost := clitest.ParseIDs(t, shell.OK(borrow))
	restore()
	require.Positive(t, repeats(t, shell, lost), "the restore did no harm")

	if byHighestID {
		shell.Operate("recover --after $HIGHEST_ID\n", "$HIGHEST_ID", lost[len(lost)-1].String())
	} else {
		shell.Operate("recover --max-lead 2s\n", "2s", "3m")
	}
	requireRecovered(t, shell, lost)
}

// RecoverAnEmptiedStore is [RecoverFromARestore] for a store that loses everything.
func RecoverAnEmptiedStore(t *testing.T, shell *clitest.Shell, empty func()) {
	shell.OK("init " + oneWorker)
	lost := clitest.ParseIDs(t, shell.OK(borrow))
	empty()
	clitest.Refuses(t, shell.Run(restart), "`uidgen recover`")

	shell.Operate("--layout milli", "2s", "3m", "--layout milli", oneWorker)
	requireRecovered(t, shell, lost)
}

func requireRecovered(t *testing.T, shell *clitest.Shell, lost []uid.ID) {
	require.Greater(t, time.Until(shell.Census().Floor), time.Minute)
	require.Zero(t, repeats(t, shell, lost))
}

// repeats returns how many of the lost IDs a new process issues again.
func repeats(t *testing.T, shell *clitest.Shell, lost []uid.ID) int64 {
	var ids idlog.Log
	ids.Add("before the loss", lost...)
	ids.Add("after it", clitest.ParseIDs(t, shell.OK(restart))...)
	duplicates, _ := ids.Audit()
	return duplicates
}
