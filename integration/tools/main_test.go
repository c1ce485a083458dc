package tools

import (
	"database/sql"
	"encoding/hex"
	"testing"

	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/publicid"
)

func TestMain(m *testing.M) {
	defer mysqltest.Shutdown()
	defer pgtest.Shutdown()
	m.Run()
}

// One ID in its three forms. As a float64, the number would lose its last digit.
const (
	number  = 536870912000008193
	decimal = "536870912000008193"
	public  = "ord_2epszb00y3v8e10dypf36qeg6s"
)

var (
	key, _        = hex.DecodeString("000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f")
	orderCodec, _ = publicid.New("ord", key)
)

type orderKind struct{}

func (orderKind) Codec() *publicid.Codec { return orderCodec }

type (
	typedID = uid.Of[orderKind]
	OrderID = publicid.Of[orderKind]
)

type anyID interface{ uid.ID | typedID | OrderID }

// as returns n as an ID of any type.
func as[ID anyID](n int64) (id ID) {
	if err := any(&id).(sql.Scanner).Scan(n); err != nil {
		panic(err)
	}
	return id
}

// unchecked is what a client gets into a field, if its decoder ignores the type's methods.
const unchecked OrderID = decimal

// forBoth runs a test of typedID and one of OrderID.
func forBoth(t *testing.T, ofTyped, ofPublic func(*testing.T)) {
	t.Run("typed", ofTyped)
	t.Run("public", ofPublic)
}

// An order is the row that the database tests write and read.
type order[ID anyID] struct {
	ID       ID `gorm:"primaryKey;autoIncrement:false"`
	Replaces *ID
}

func twoOrders[ID anyID]() (orders []order[ID], ids []ID) {
	ids = []ID{as[ID](number), as[ID](number + 1)}
	return []order[ID]{{ids[0], nil}, {ids[1], new(ids[0])}}, ids
}

const (
	createOrders = "CREATE TABLE orders (id BIGINT PRIMARY KEY, replaces BIGINT)"
	// It counts 2 if the table holds twoOrders as numbers.
	countOrders = "SELECT COUNT(*) FROM orders WHERE id = " + decimal + " AND replaces IS NULL OR id - 1 = " + decimal + " AND replaces = " + decimal
)
