package main

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/publicid"
)

const createTable = `CREATE TABLE IF NOT EXISTS orders (
	id       BIGINT PRIMARY KEY,
	replaces BIGINT,
	item     VARCHAR(200) NOT NULL
)`

type store struct {
	db  *sqlx.DB
	gen uid.Generator
}

func (s store) create(ctx context.Context, o *order) error {
	id, err := s.gen.Next()
	if err != nil {
		return err
	}
	o.ID = publicid.From[OrderKind](id)
	_, err = s.db.NamedExecContext(ctx, "INSERT INTO orders (id, replaces, item) VALUES (:id, :replaces, :item)", o)
	return err
}

func (s store) get(ctx context.Context, id OrderID) (o order, err error) {
	err = s.db.GetContext(ctx, &o, "SELECT id, replaces, item FROM orders WHERE id = ?", id)
	return o, err
}

// list returns the newest orders with lo <= id < hi.
func (s store) list(ctx context.Context, lo, hi uid.ID, limit int) ([]order, error) {
	orders := []order{}
	err := s.db.SelectContext(ctx, &orders,
		"SELECT id, replaces, item FROM orders WHERE id >= ? AND id < ? ORDER BY id DESC LIMIT ?", lo, hi, limit)
	return orders, err
}
