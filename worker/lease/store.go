package lease

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/uidgen/uidgen/internal/retry"
)

// LayoutID is the ID of the record that names the store's layout. It is never leased. Its
// ReservedUntilMs is the store's floor, the earliest start of a new lease, and its Token may
// hold the store's setup. A store keeps it like any other record.
const LayoutID = -1

// A Record is what a store keeps for one worker ID.
type Record struct {
	// The store returns these exactly as they were written.
	ID              int64  // the worker ID, or [LayoutID]
	Layout          string // at most 128 ASCII characters
	Token           string // names the holder, in at most 32 ASCII letters and digits; empty if there is none
	ReservedUntilMs int64  // Unix milliseconds; earlier time may have been used
	Host, Port      string // describe the last holder to people, in at most 64 printable ASCII characters each

	// The store sets these in List, and does not keep those that Swap is given.
	Version string    // changes with every write; empty only if the record does not exist
	Expires time.Time // the time of the last write plus its ttl
	Expired bool      // Expires has passed, by the store's clock if it has one
}

// Held reports whether r has a holder that has not expired.
func (r Record) Held() bool { return r.Token != "" && !r.Expired }

// A Store keeps one [Record] for each worker ID that has been used. Its methods must be
// safe for concurrent use, and must fail once their context has ended.
//
// An error other than [ErrConflict] is taken to be transient, and the call is tried
// again, unless the error comes from [Permanent]. If the store is a [fmt.Stringer],
// errors name it.
type Store interface {
	// List returns the records whose IDs lie from first to last, in any order. The
	// range can be far larger than the number of records.
	//
	// If there are more than limit, which is positive, List may leave out those with the
	// highest IDs, as long as it returns at least limit. So it may also ignore limit.
	//
	// It should see every write that has finished. A stale answer can make a start fail or
	// a holder give up its lease. It cannot repeat an ID, unless the store has also lost
	// data and the answer hides the floor.
	List(ctx context.Context, first, last int64, limit int) ([]Record, error)

	// Swap replaces old by next, which has the same ID, in one atomic step, and only
	// if the stored record still has old's Version. If that Version is empty, it
	// creates the record, and only if there is none.
	//
	// A record that has been deleted must not match, even once it is created again. So
	// a store whose versions can come round again compares old's Token too. One that
	// people can edit without changing the version also compares ReservedUntilMs.
	//
	// There are three results:
	//
	//   - nil: the write is durable. No crash or failover will undo it, and it lasts
	//     after the record expires. version is the record's new Version.
	//   - [ErrConflict]: the record was not as expected, and nothing was written.
	//   - Any other error: the outcome is unknown. The write may have happened, and may
	//     still happen later, under the same condition.
	//
	// ttl says how long after this write the record expires. It may be rounded up.
	Swap(ctx context.Context, old, next Record, ttl time.Duration) (version string, err error)
}

// A Minter is a [Store] whose new worker IDs come from a counter that it shares with
// others. An [Assigner] that has no range uses it, and does not pick new IDs itself.
type Minter interface {
	Store

	// Mint takes the counter's next value, and creates r under that ID as Swap would.
	// It returns the ID and the record's Version. If the counter has passed maxID,
	// it creates nothing, and its error wraps worker.ErrExhausted. If the ID has a
	// record already, it leaves that alone, and takes another ID or gives [ErrConflict].
	Mint(ctx context.Context, r Record, ttl time.Duration, maxID int64) (id int64, version string, err error)
}

// ErrConflict is the result of a [Store.Swap] whose record had changed.
var ErrConflict = errors.New("the record has changed")

// Permanent marks a store's error as one that another attempt would meet again, such
// as a missing right, so that a start fails at once. It returns nil for nil.
func Permanent(err error) error { return retry.Permanent(err) }

// RetryAfter marks an error with which the store asked not to be called for d. Up to a
// quarter is added, so that the clients that were told together do not return together.
func RetryAfter(err error, d time.Duration) error { return retry.Later(err, d+rand.N(max(d, 0)/4+1)) }
