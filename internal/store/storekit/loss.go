package storekit

// What every store says about its floor, and about lost data.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/uidgen/uidgen/internal/holder"
	"github.com/uidgen/uidgen/internal/retry"
	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/worker"
)

// RetiredToken stands in place of a holder's token in the record of a retired worker ID.
const RetiredToken = "retired"

// ErrNoLayout is how MustExist refuses a store.
var ErrNoLayout = retry.Permanent(errors.New("the store has no layout record, which uidgen.Open and MustExist (--store-must-exist) need; " +
	"check that this is the right store, then run `uidgen init` if it is new, or `uidgen recover` if it has lost its data"))

// ErrNoTable is wrapped by a database's error for a lease table that does not exist.
var ErrNoTable = errors.New("the table does not exist")

// CheckFloor refuses a start that could not use a lease at the store's floor. Such a start
// must claim nothing, since a worker ID that looks free may be that of a running holder.
func CheckFloor(ctx context.Context, req worker.Request, floorMs int64) error {
	const lower = "only if that time is far off, because of a wrong clock or a long lead, use `uidgen recover --lower`"
	h := holder.From(ctx)
	floor, aheadMs := unixms.Time(floorMs).Format(time.RFC3339Nano), floorMs-h.Now().UnixMilli()
	switch {
	case floorMs <= 0:
	case req.Unused && aheadMs > 0:
		return fmt.Errorf("%w: no worker ID is known to be unused before the store's floor or NotBefore, %s, so a backfill would own no time; %s",
			worker.ErrExhausted, floor, lower)
	case aheadMs > h.ReachMs:
		return fmt.Errorf("%w: the store has a floor, from its setup or because it has lost data, so no lease may start before %s; "+
			"try again in %v, or allow that much more MaxWait or lead; %s", worker.ErrExhausted, floor, time.Duration(aheadMs-h.ReachMs)*time.Millisecond, lower)
	}
	return nil
}

// ReportRollback logs and counts that the holder of a worker ID has found a loss, and raised
// the floor. It logs through the generator, or through log if the caller is none.
func ReportRollback(ctx context.Context, log *slog.Logger, id, floorMs int64) {
	h := holder.From(ctx)
	cmp.Or(h.Log, log).ErrorContext(ctx, "uid: the worker store has lost data; new leases now start at its floor; "+
		"if you have not done so yet, run `uidgen recover --store ADDRESS --max-lead D`, with the largest MaxLead of any generator; "+
		"if that is hours, or one has no cap, give --after with the highest ID instead", "worker", id, "floor", unixms.Time(floorMs))
	h.Rollbacks.Add(1)
}
