package assigner

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"

	"github.com/uidgen/uidgen/internal/dberr"
)

// A Listing describes a worker store.
type Listing struct {
	Layout  string // empty if the store has recorded none
	Counter int64  // the highest ID in WORKER_NODE, or 0
	Workers []Worker
}

// A Worker is one worker ID of a [Listing].
type Worker struct {
	ID    int64 `json:"id"`
	State State `json:"state"`

	// The last holder, where the store records it.
	Host string `json:"host,omitempty"`
	Port string `json:"port,omitempty"`

	Started       time.Time `json:"started,omitzero"`       // of a disposable ID
	Expires       time.Time `json:"expires,omitzero"`       // of a held lease in MySQL, by the database's clock
	ReservedUntil time.Time `json:"reservedUntil,omitzero"` // of a lease
}

// A State says what became of a worker ID.
type State string

// The states of a [Worker].
const (
	StateDisposable State = "disposable" // given out for good
	StateHeld       State = "held"       // leased now
	StateFree       State = "free"       // released, or its holder has gone silent
)

// List returns every lease and the newest disposable workers, at most that many, by ID.
// It needs the SELECT right. One of the two tables may be missing.
func (l *Leased) List(ctx context.Context, newest int) (Listing, error) {
	if newest < 0 {
		return Listing{}, fmt.Errorf("assigner: newest is %d; want 0 or more", newest)
	}
	list, err := retry(ctx, func(ctx context.Context) (list Listing, err error) {
		err = l.tables.db.session(ctx, func(conn *sqlx.Conn) error {
			leasesErr := l.tables.listLeases(ctx, conn, &list)
			nodesErr := l.tables.listNodes(ctx, conn, newest, &list)
			if dberr.Is(leasesErr, dberr.NoTable) {
				return nodesErr
			} else if dberr.Is(nodesErr, dberr.NoTable) {
				return leasesErr
			}
			return cmp.Or(leasesErr, nodesErr)
		})
		return list, err
	})
	return finishListing(list, err)
}

// Times are read as integers, which parseTime and loc in the DSN do not affect.
func (t *leaseTables) listLeases(ctx context.Context, conn *sqlx.Conn, list *Listing) error {
	if err := t.readLayout(ctx, conn, &list.Layout); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	var rows []struct {
		ID, Expires, Reserved int64
		Host, Port            string
		Held                  bool
	}
	err := conn.SelectContext(ctx, &rows, "SELECT WORKER_ID AS id, HOST_NAME AS host, PORT AS port,"+
		" RESERVED_UNTIL_MS AS reserved, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', EXPIRES_AT) AS expires,"+
		" (TOKEN IS NOT NULL AND EXPIRES_AT > UTC_TIMESTAMP(6)) AS held"+
		" FROM "+t.leases.quoted()+" WHERE WORKER_ID >= 0")
	for _, r := range rows {
		w := Worker{ID: r.ID, State: StateFree, Host: r.Host, Port: r.Port, ReservedUntil: timeOrZero(r.Reserved)}
		if r.Held {
			w.State, w.Expires = StateHeld, time.UnixMicro(r.Expires).UTC()
		}
		list.Workers = append(list.Workers, w)
	}
	return err
}

// listNodes adds the newest WORKER_NODE rows that list has no lease for.
func (t *leaseTables) listNodes(ctx context.Context, conn *sqlx.Conn, newest int, list *Listing) (err error) {
	if list.Counter, err = t.highestNode(ctx, conn); err != nil {
		return err
	}
	where := ""
	if len(list.Workers) > 0 {
		where = " WHERE ID NOT IN (SELECT WORKER_ID FROM " + t.leases.quoted() + ")"
	}
	var rows []struct {
		ID, Started int64
		Host, Port  string
	}
	err = conn.SelectContext(ctx, &rows, "SELECT ID AS id, HOST_NAME AS host, PORT AS port,"+
		" COALESCE(UNIX_TIMESTAMP(CREATED), 0) DIV 1 AS started FROM "+t.nodes.quoted()+where+" ORDER BY ID DESC LIMIT ?", newest)
	for _, r := range rows {
		list.Workers = append(list.Workers,
			Worker{ID: r.ID, State: StateDisposable, Host: r.Host, Port: r.Port, Started: timeOrZero(r.Started * 1000)})
	}
	return err
}

// List returns every worker ID that the folder has a reservation for, by ID.
// A folder that does not exist yet has none.
func (f *File) List(ctx context.Context) (Listing, error) {
	return finishListing(f.list(ctx))
}

func (f *File) list(ctx context.Context) (Listing, error) {
	s, err := f.dir.read(f.dir.layoutPath(), "", layoutRow)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Listing{}, err
	}
	records, err := f.dir.records(s.Layout, 0, math.MaxInt64)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Listing{}, err
	}
	list := Listing{Layout: s.Layout}
	for _, r := range records {
		lock := flock.New(f.dir.lockPath(r.id))
		free, err := lock.TryRLock()
		if err := errors.Join(err, lock.Unlock(), ctx.Err()); err != nil {
			return Listing{}, err
		}
		w := Worker{ID: r.id, State: StateHeld, ReservedUntil: timeOrZero(r.reservedMs)}
		if free {
			w.State = StateFree
		}
		list.Workers = append(list.Workers, w)
	}
	return list, nil
}

// finishListing gives either store's result the order, or the error, that callers see.
func finishListing(list Listing, err error) (Listing, error) {
	if err != nil {
		return Listing{}, fmt.Errorf("assigner: listing workers: %w", err)
	}
	slices.SortFunc(list.Workers, func(a, b Worker) int { return cmp.Compare(a.ID, b.ID) })
	return list, nil
}

func timeOrZero(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
