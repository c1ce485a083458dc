package main

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/uid"
)

type workersCmd struct {
	storeFlags
	layoutFlag
	Newest int  `default:"20" help:"How many disposable workers to list."`
	Format word `enum:"text,json" default:"text" help:"text or json."`
}

func (*workersCmd) Help() string {
	return `Lists the database's workers, or without a DSN the state folder's, and the share of worker IDs used. A store with leases knows its layout; for one without, give --layout.

Example:

	uidgen workers --dsn 'app:secret@tcp(db:3306)/ids'`
}

// A census is what the command prints.
type census struct {
	Layout  uid.Layout        `json:"layout"`
	Used    int64             `json:"used"`
	Total   int64             `json:"total"`
	Workers []assigner.Worker `json:"workers"`
}

func (c *workersCmd) Run(ctx context.Context) error {
	list, err := c.list(ctx)
	if err != nil {
		return err
	}
	all := census{Layout: c.layout(), Used: list.Counter, Workers: append([]assigner.Worker{}, list.Workers...)}
	if list.Layout != "" {
		if all.Layout, err = uid.ParseLayout(list.Layout); err != nil {
			return err
		}
		if c.given() && !c.Layout.Equal(all.Layout) {
			return fmt.Errorf("--layout is %v, but the store has %v; leave the flag out", c.Layout, all.Layout)
		}
	}
	all.Total = 1 << all.Layout.WorkerBits
	for _, w := range list.Workers {
		if w.ID < 1 || w.ID > list.Counter { // one that the counter did not give out
			all.Used++
		}
	}
	if c.Format == "json" {
		return json.NewEncoder(os.Stdout).Encode(all)
	}
	_, err = fmt.Print(all.text())
	return err
}

func (c *workersCmd) list(ctx context.Context) (list assigner.Listing, err error) {
	if c.DSN == "" {
		file, _, err := c.file(0, 0)
		if err != nil {
			return list, err
		}
		return file.List(ctx)
	}
	err = c.withDB(func(db *sql.DB) error {
		leased, err := assigner.NewLeased(db, assigner.LeasedConfig{Table: c.Table, LeaseTable: c.LeaseTable})
		if err == nil {
			list, err = leased.List(ctx, c.Newest)
		}
		return err
	})
	return list, err
}

func (c census) text() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0) // a Builder cannot fail
	_, _ = fmt.Fprintln(table, "ID\tSTATE\tHOST\tPORT\tSTARTED\tEXPIRES\tRESERVED UNTIL")
	for _, w := range c.Workers {
		_, _ = fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%s\n", w.ID, w.State, cell(w.Host), cell(w.Port),
			timeCell(w.Started), timeCell(w.Expires), timeCell(w.ReservedUntil))
	}
	_ = table.Flush()
	fmt.Fprintf(&b, "\n%s of %s worker IDs used (%.1f%%) under %v\n",
		grouped(float64(c.Used)), grouped(float64(c.Total)), 100*float64(c.Used)/float64(c.Total), c.Layout)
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
