package main

// Clients see an order's ID as text like ord_2epszb00y3v8e10dypf36qeg6s, from which they
// learn nothing. The database has the number.

import "github.com/uidgen/uidgen/uid/publicid"

var orderCodec *publicid.Codec // set at start-up

type OrderKind struct{}

func (OrderKind) Codec() *publicid.Codec { return orderCodec }

type OrderID = publicid.Of[OrderKind]

type order struct {
	ID       OrderID  `db:"id" json:"id"`
	Replaces *OrderID `db:"replaces" json:"replaces"` // NULL in SQL, null in JSON
	Item     string   `db:"item" json:"item"`
}

func loadKeys(text string) error {
	keys, err := publicid.ParseKeys(text)
	if err != nil {
		return err
	}
	orderCodec, err = publicid.New("ord", keys...)
	return err
}
