package safelog

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBlockedHandlerGetsItsRecordsLateAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, out := io.Pipe()
		log, began := New(slog.New(slog.NewTextHandler(out, nil)), time.Second), time.Now()
		for i := range maxPending + 5 {
			log.Info("line", "n", i)
		}
		assert.Equal(t, (maxPending+5)*time.Second, time.Since(began))

		go func() {
			log.Flush(time.Hour)
			assert.NoError(t, out.Close())
		}()
		n := 0
		for lines := bufio.NewScanner(unread); lines.Scan(); n++ {
			require.Contains(t, lines.Text(), fmt.Sprint("n=", n))
		}
		assert.Equal(t, maxPending, n)
	})
}
