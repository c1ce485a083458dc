package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/uidgen/uidgen/internal/store/backend"
	"github.com/uidgen/uidgen/internal/store/mysqlstore"
	"github.com/uidgen/uidgen/internal/text/human"
	"github.com/uidgen/uidgen/internal/unixms"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

type workersCmd struct {
	layoutFlag
	Newest int  `default:"20" help:"How many disposable worker IDs to list, and how many free ones in text."`
	Format word `enum:"text,json" default:"text" help:"text, or json, which has every lease."`
	storeFlags
}

func (*workersCmd) Help() string {
	return `Lists the worker IDs that are held or retired, and the free ones that were used last. Then it shows the store's range, its floor, and the share of worker IDs used. A store with leases knows its layout; for one without, give --layout.

Example:

	uidgen workers --store mysql://app:secret@db/ids`
}

func (c *workersCmd) Validate() error {
	if c.Newest < 0 {
		return fmt.Errorf("--newest is %d; want 0 or more", c.Newest)
	}
	return nil
}

// A census is what the command prints.
type census struct {
	Layout          uid.Layout  `json:"layout"`
	Range           *idRange    `json:"range,omitempty"` // of a store that is set up
	Floor           time.Time   `json:"floor,omitzero"`
	QuarantineUntil time.Time   `json:"quarantineUntil,omitzero"` // zero unless the store is in quarantine now
	Used            int64       `json:"used"`
	Total           int64       `json:"total"`
	Workers         []workerRow `json:"workers"`
}

type idRange struct {
	First int64 `json:"firstID"`
	Count int64 `json:"count"`
}

// A workerRow is one worker ID, with its last holder.
type workerRow struct {
	ID    int64  `json:"id"`
	State string `json:"state"`           // disposable, held, free or retired
	Spare bool   `json:"spare,omitempty"` // of a held lease
	Host  string `json:"host,omitempty"`
	Port  string `json:"port,omitempty"`

	Started       time.Time `json:"started,omitzero"`       // of a disposable ID
	Expires       time.Time `json:"expires,omitzero"`       // of a held lease, by the store's clock
	ReservedUntil time.Time `json:"reservedUntil,omitzero"` // of a lease
}

func (c *workersCmd) Run(ctx context.Context) error {
	return c.withStore(lease.Config{}, func(s *backend.Store) error {
		all, err := c.count(ctx, s)
		if err != nil {
			return err
		}
		if c.Format == "json" {
			return json.NewEncoder(os.Stdout).Encode(all)
		}
		_, err = fmt.Print(all.text(c.Newest))
		return err
	})
}

func (c *workersCmd) count(ctx context.Context, s *backend.Store) (all census, err error) {
	state, err := s.State(ctx)
	if err != nil {
		return all, err
	}
	all = census{Floor: state.Floor, Workers: []workerRow{}}
	if state.QuarantineUntil.After(time.Now()) {
		all.QuarantineUntil = state.QuarantineUntil
	}
	if all.Layout, err = c.agreeWith(state.Layout); err != nil {
		return all, err
	}
	var found mysqlstore.Survey
	if tables, ok := s.Records.(*mysqlstore.Store); ok {
		found, err = tables.Survey(ctx, c.Newest)
	} else {
		found.Leases, err = s.Records.List(ctx, 0, math.MaxInt64, math.MaxInt32)
	}
	if all.Total, all.Used = 1<<all.Layout.WorkerBits, found.Counter; state.Count > 0 {
		all.Range, all.Total, all.Used = &idRange{state.FirstID, state.Count}, state.Count, 0
	}
	for _, r := range found.Leases {
		if r.ID == lease.LayoutID {
			continue
		}
		w := workerRow{ID: r.ID, State: "free", Host: r.Host, Port: r.Port, ReservedUntil: storedTime(r.ReservedUntilMs)}
		if r.Retired() {
			w.State = "retired"
		} else if r.Held() {
			w.State, w.Expires = "held", r.Expires.UTC()
			w.Spare = state.Spares > 0 && r.ID >= state.FirstID+state.Count-state.Spares
		}
		if all.Workers = append(all.Workers, w); state.FirstID <= r.ID && r.ID < state.FirstID+state.Count {
			all.Used++
		}
	}
	for _, n := range found.Disposable {
		all.Workers = append(all.Workers, workerRow{ID: n.ID, State: "disposable", Host: n.Host, Port: n.Port, Started: storedTime(n.StartedMs)})
	}
	slices.SortFunc(all.Workers, func(a, b workerRow) int { return cmp.Compare(a.ID, b.ID) })
	return all, err
}

// storedTime reads Unix milliseconds from a store, where 0 means none.
func storedTime(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return unixms.Time(ms)
}

// text lists no more than mostFree free worker IDs: those that are reserved furthest.
func (c census) text(mostFree int) string {
	free := slices.DeleteFunc(slices.Clone(c.Workers), func(w workerRow) bool { return w.State != "free" })
	slices.SortStableFunc(free, func(a, b workerRow) int { return b.ReservedUntil.Compare(a.ReservedUntil) })
	hidden := make(map[int64]bool)
	for _, w := range free[min(mostFree, len(free)):] {
		hidden[w.ID] = true
	}

	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0) // a Builder cannot fail
	_, _ = fmt.Fprintln(table, "ID\tSTATE\tHOST\tPORT\tSTARTED\tEXPIRES\tRESERVED UNTIL")
	for _, w := range c.Workers {
		if w.Spare {
			w.State += " (spare)"
		}
		if !hidden[w.ID] {
			_, _ = fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%s\n", w.ID, w.State, cell(w.Host), cell(w.Port),
				timeCell(w.Started), timeCell(w.Expires), timeCell(w.ReservedUntil))
		}
	}
	_ = table.Flush()
	b.WriteString("\n")
	if len(hidden) > 0 {
		fmt.Fprintf(&b, "Not shown: %d more free worker IDs. --format json lists them.\n", len(hidden))
	}
	if c.Range != nil {
		fmt.Fprintf(&b, "The store is set up with the range of worker IDs %d to %d.\n", c.Range.First, c.Range.First+c.Range.Count-1)
	}
	if !c.QuarantineUntil.IsZero() {
		fmt.Fprintf(&b, "The store is in quarantine until %s, since its server has restarted or changed. Until then, starts take spare worker IDs.\n", stamp(c.QuarantineUntil))
	}
	if ahead := time.Until(c.Floor); ahead > 0 {
		fmt.Fprintf(&b, "The floor is %s, which is %s ahead. No new lease starts earlier.\n", c.Floor.Format(time.RFC3339Nano), human.Span(ahead.Seconds()))
	} else if !c.Floor.IsZero() {
		fmt.Fprintf(&b, "The floor is %s, which has passed. Only backfills are bound by it.\n", c.Floor.Format(time.RFC3339Nano))
	}
	fmt.Fprintf(&b, "%s of %s worker IDs used (%.1f%%) under %v\n",
		human.Grouped(float64(c.Used)), human.Grouped(float64(c.Total)), 100*float64(c.Used)/float64(c.Total), c.Layout)
	return b.String()
}

// cell escapes text that other programs wrote, so that it cannot steer the terminal.
func cell(s string) string {
	quoted := strconv.Quote(cmp.Or(s, "-"))
	return quoted[1 : len(quoted)-1]
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Format(time.RFC3339)
}
