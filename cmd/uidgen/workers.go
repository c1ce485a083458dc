package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/uidgen/uidgen/internal/call"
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
	return `Lists the worker IDs that are held or retired, and the free ones that were used last. Then it shows the store's range, any quarantine and floor, and the share of worker IDs used. A counter of disposable worker IDs records no layout, so that share needs --layout.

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
	Layout          uid.Layout  `json:"layout,omitzero"` // zero if neither the store nor the flag has one
	Range           *idRange    `json:"range,omitempty"` // of a store that is set up
	Floor           time.Time   `json:"floor,omitzero"`
	QuarantineUntil time.Time   `json:"quarantineUntil,omitzero"` // zero unless the store is in quarantine now
	Used            int64       `json:"used"`
	Total           int64       `json:"total,omitzero"` // zero without a layout
	Workers         []workerRow `json:"workers"`
}

type idRange struct {
	First  int64 `json:"firstID"`
	Count  int64 `json:"count"`
	Spares int64 `json:"spares,omitempty"` // so many of the highest are spare
}

func (r idRange) has(id int64) bool { return r.First <= id && id <= r.last() }
func (r idRange) last() int64       { return r.First + r.Count - 1 }
func (r idRange) firstSpare() int64 { return r.First + r.Count - r.Spares }

// A workerRow is one worker ID, with its last holder.
type workerRow struct {
	ID    int64  `json:"id"`
	State string `json:"state"`           // held, free, retired, damaged or disposable
	Spare bool   `json:"spare,omitempty"` // of a held lease
	Host  string `json:"host,omitempty"`
	Port  string `json:"port,omitempty"`

	Started       time.Time `json:"started,omitzero"`       // of a disposable ID
	Expires       time.Time `json:"expires,omitzero"`       // of a held lease, by the store's clock
	ReservedUntil time.Time `json:"reservedUntil,omitzero"` // of a lease
}

func (c *workersCmd) Run(ctx context.Context) error {
	return c.readStore(slog.Default(), func(s *backend.Store) error {
		all, err := c.survey(ctx, s)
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

func (c *workersCmd) survey(ctx context.Context, s *backend.Store) (census, error) {
	state, err := s.State(ctx)
	if err == nil {
		err = c.adopt(state.Layout)
	}
	if err != nil {
		return census{}, err
	}
	var found mysqlstore.Survey
	if tables, ok := counterOf(s); ok {
		found, err = tables.Survey(ctx, c.Newest)
	} else {
		found.Leases, err = allRecords(ctx, s)
	}
	state.Layout = c.Layout
	return newCensus(state, found), err
}

// allRecords returns the record of every worker ID.
func allRecords(ctx context.Context, s *backend.Store) ([]lease.Record, error) {
	return call.Retry(ctx, func(ctx context.Context) ([]lease.Record, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute) // a store may have a million
		defer cancel()
		return s.Records.List(ctx, 0, math.MaxInt64, math.MaxInt32)
	})
}

func newCensus(state lease.State, found mysqlstore.Survey) census {
	all := census{Layout: state.Layout, Floor: state.Floor, Workers: []workerRow{}}
	if state.QuarantineUntil.After(time.Now()) {
		all.QuarantineUntil = state.QuarantineUntil
	}
	ids, setUp := idRange{state.FirstID, state.Count, state.Spares}, state.Count > 0
	for _, r := range found.Leases {
		w := workerRow{ID: r.ID, State: "free", Host: r.Host, Port: r.Port, ReservedUntil: storedTime(r.ReservedUntilMs)}
		switch {
		case r.ID == lease.LayoutID:
			continue
		case r.Damage != nil:
			w.State = "damaged"
		case r.Retired():
			w.State = "retired"
		case r.Held():
			w.State, w.Expires, w.Spare = "held", r.Expires.UTC(), ids.has(r.ID) && r.ID >= ids.firstSpare()
		}
		if all.Workers = append(all.Workers, w); !setUp || ids.has(r.ID) {
			all.Used++
		}
	}
	for _, n := range found.Disposable {
		all.Workers = append(all.Workers, workerRow{ID: n.ID, State: "disposable", Host: n.Host, Port: n.Port, Started: storedTime(n.StartedMs)})
	}
	slices.SortFunc(all.Workers, func(a, b workerRow) int { return cmp.Compare(a.ID, b.ID) })
	if setUp {
		all.Range, all.Total = &ids, ids.Count
	} else if all.Used = max(all.Used, found.Counter); all.Layout != (uid.Layout{}) {
		all.Total = 1 << all.Layout.WorkerBits
	}
	return all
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
	c.summarize(&b)
	return b.String()
}

func (c census) summarize(b *strings.Builder) {
	if slices.ContainsFunc(c.Workers, func(w workerRow) bool { return w.State == "damaged" }) {
		b.WriteString("A damaged record stops new processes from starting. `uidgen recover` mends it.\n")
	}
	if c.Range == nil {
		b.WriteString("The store is not set up, so it leases no worker IDs.\n")
	} else {
		fmt.Fprintf(b, "The store is set up with the range of worker IDs %d to %d.\n", c.Range.First, c.Range.last())
		if c.Range.Spares > 0 {
			fmt.Fprintf(b, "Those from %d on are spare, for starts that follow a restart, a restore or a failover of its server.\n", c.Range.firstSpare())
		}
	}
	if !c.QuarantineUntil.IsZero() {
		fmt.Fprintf(b, "The store is in quarantine until %s, since its server has restarted or changed. Until then, starts take spare worker IDs.\n", stamp(c.QuarantineUntil))
	}
	if ahead := time.Until(c.Floor); ahead > 0 {
		fmt.Fprintf(b, "The floor is %s, which is %s ahead. No new lease starts earlier.\n", stamp(c.Floor), human.Span(ahead.Seconds()))
	} else if !c.Floor.IsZero() {
		fmt.Fprintf(b, "The floor is %s, which has passed. Only backfills are bound by it.\n", stamp(c.Floor))
	}
	if used := human.Grouped(float64(c.Used)); c.Total == 0 {
		fmt.Fprintf(b, "%s worker IDs used. The store records no layout, so give --layout to see how many are left.\n", used)
	} else {
		fmt.Fprintf(b, "%s of %s worker IDs used (%.1f%%) under %v\n", used, human.Grouped(float64(c.Total)), 100*float64(c.Used)/float64(c.Total), c.Layout)
	}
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
