package lease

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/uidgen/uidgen/internal/retry"
)

// LayoutID is the ID of the record that names the store's layout. It is never leased. Its
// ReservedUntilMs is the store's floor, the earliest start of a new lease, and its Token
// holds the store's setup. A store keeps it like any other record.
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

	// Incarnation is optional. List sets it in the layout record, to any text that changes whenever
	// the store may have lost acknowledged writes, such as the server's start time. Otherwise it
	// must stay the same, for every client. It must be read together with the record, or after it.
	// A store that gives one survives a restore or a failover with no operator.
	Incarnation string

	// Damage is optional too. List sets it, beside only ID and Version, if it cannot read a record
	// that Swap could replace. Starts then fail with that error, until [Assigner.Recover] has
	// replaced the record.
	Damage error
}

// RetiredToken stands in place of a holder's token in the record of a retired worker ID.
const RetiredToken = "retired"

// Held reports whether r has a holder that has not expired.
func (r Record) Held() bool { return r.Token != "" && !r.Expired }

// Retired reports whether [Assigner.Retire] has taken r's worker ID out of use. Such a record is held.
func (r Record) Retired() bool { return r.Token == RetiredToken && !r.Expired }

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

// A Creator is a [Store] that must be made before its first write, as a table must.
type Creator interface {
	// Create makes whatever is missing. [Assigner.Init] and [Assigner.Recover] call it on a store
	// that is not set up, perhaps in several processes at once.
	Create(ctx context.Context) error
}

// ErrNotCreated is wrapped by the error of a [Creator] that has not been made. Its List then
// counts as empty.
var ErrNotCreated = errors.New("the store has not been created")

// ErrConflict is the result of a [Store.Swap] whose record had changed.
var ErrConflict = errors.New("the record has changed")

// Permanent marks a store's error as one that another attempt would meet again, such
// as a missing right, so that a start fails at once. It returns nil for nil.
func Permanent(err error) error { return retry.Permanent(err) }

// RetryAfter marks an error with which the store asked not to be called for d. Up to a
// quarter is added, so that the clients that were told together do not return together.
func RetryAfter(err error, d time.Duration) error { return retry.Later(err, d+rand.N(max(d, 0)/4+1)) }
