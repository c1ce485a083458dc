package main

// Clients see public IDs alone, so that they learn nothing from one and can guess none.

import (
	"encoding/hex"
	"errors"

	"github.com/uidgen/uidgen/uid/publicid"
)

// A publicOrder is an order as clients send and see it.
type publicOrder struct {
	ID       string  `json:"id"`
	Replaces *string `json:"replaces"`
	Item     string  `json:"item"`
}

// orderIDs turns each OrderID into its public form, and back.
type orderIDs struct{ codec *publicid.Codec }

func newOrderIDs(hexKey string) (orderIDs, error) {
	key, err := hex.DecodeString(hexKey)
	if err != nil || len(key) != 32 { // err would quote part of the key
		return orderIDs{}, errors.New(`set ORDERS_KEY to 64 hexadecimal digits, as "openssl rand -hex 32" prints`)
	}
	codec, err := publicid.New("ord", key)
	return orderIDs{codec}, err
}

func (ids orderIDs) decode(text string) (OrderID, error) {
	id, err := ids.codec.Decode(text)
	return OrderID{id}, err
}

func (ids orderIDs) publish(o order) publicOrder {
	p := publicOrder{ID: ids.codec.Encode(o.ID.ID), Item: o.Item}
	if o.Replaces != nil {
		p.Replaces = new(ids.codec.Encode(o.Replaces.ID))
	}
	return p
}
