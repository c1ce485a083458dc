package assigner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/uidgen/uidgen/worker"
)

const (
	defaultNodeTable = "WORKER_NODE"

	// The values of WORKER_NODE.TYPE.
	typeContainer = 1
	typeActual    = 2

	maxLabel = 64 // the width of HOST_NAME and PORT
)

// A nodeTable is WORKER_NODE, and what this process writes to it.
type nodeTable struct {
	table
	node worker.Node
}

func newNodeTable(name, host, port string) (nodeTable, error) {
	t, err := newTable("Table", name, defaultNodeTable)
	node := worker.Describe()
	node.Host, node.Port = cmp.Or(host, label(node.Host)), cmp.Or(port, label(node.Port))
	return nodeTable{t, node}, errors.Join(err, checkLabel("Host", host), checkLabel("Port", port))
}

// label fits detected text to a column of any character set. The text only helps
// people find a process, so it must not stop a start.
func label(s string) string {
	s = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, s)
	return s[:min(len(s), maxLabel)]
}

func checkLabel(field, s string) error {
	if label(s) != s {
		return fmt.Errorf("assigner: %s is %q; want at most %d printable ASCII characters", field, s, maxLabel)
	}
	return nil
}

// insert opens a transaction and adds a row. The ID is good once that is committed.
func (t nodeTable) insert(ctx context.Context, conn *sqlx.Conn) (int64, error) {
	if err := t.checkEngine(ctx, conn); err != nil {
		return 0, err
	}
	if _, err := conn.ExecContext(ctx, "START TRANSACTION"); err != nil {
		return 0, err
	}
	kind := typeActual
	if t.node.Container {
		kind = typeContainer
	}
	result, err := conn.ExecContext(ctx, "INSERT INTO "+t.quoted()+
		" (HOST_NAME, PORT, TYPE, LAUNCH_DATE, MODIFIED, CREATED) VALUES (?, ?, ?, CURDATE(), NOW(), NOW())",
		t.node.Host, t.node.Port, kind)
	if err != nil {
		return 0, err
	}
	id, err := result.LastInsertId()
	if err == nil && id < 1 {
		err = fmt.Errorf("table %s gave ID %d; its ID column must be AUTO_INCREMENT", t.table, id)
	}
	return id, err
}
