package main

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/uidgen/uidgen/uid"
)

const (
	maxBody = 4 << 10
	maxItem = 200 // characters, as in the table
	maxPage = 1000
)

type page struct {
	Orders []order `json:"orders"`
	Before OrderID `json:"before,omitzero"` // asks for the next page; absent on the last
}

type api struct{ store store }

func newAPI(s store) http.Handler {
	a, mux := api{s}, http.NewServeMux()
	mux.HandleFunc("POST /orders", a.create)
	mux.HandleFunc("GET /orders/{id}", a.get)
	mux.HandleFunc("GET /orders", a.list)
	return mux
}

func (a api) create(w http.ResponseWriter, r *http.Request) {
	o, err := readOrder(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	err = a.store.create(r.Context(), &o)
	reply(w, http.StatusCreated, o, err)
}

func readOrder(body io.Reader) (o order, err error) {
	if err := json.NewDecoder(body).Decode(&o); err != nil {
		return order{}, err
	}
	if n := utf8.RuneCountInString(o.Item); n < 1 || n > maxItem {
		return order{}, fmt.Errorf("item must have 1 to %d characters", maxItem)
	}
	if o.Replaces != nil && *o.Replaces == "" { // empty text, which stands for none
		o.Replaces = nil
	}
	return o, nil
}

func (a api) get(w http.ResponseWriter, r *http.Request) {
	var id OrderID
	if err := id.UnmarshalParam(r.PathValue("id")); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	o, err := a.store.get(r.Context(), id)
	reply(w, http.StatusOK, o, err)
}

func (a api) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	lo, hi, err := a.idRange(query)
	limit, limitErr := strconv.Atoi(cmp.Or(query.Get("limit"), "100"))
	if limitErr != nil || limit < 1 || limit > maxPage {
		err = fmt.Errorf("limit must be from 1 to %d", maxPage)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	orders, err := a.store.list(r.Context(), lo, hi, limit+1) // one more shows whether a page follows
	p := page{Orders: orders}
	if len(p.Orders) > limit {
		p.Orders, p.Before = p.Orders[:limit], p.Orders[limit-1].ID
	}
	reply(w, http.StatusOK, p, err)
}

// idRange turns the times and the page's cursor into one range of the primary key.
func (a api) idRange(query url.Values) (lo, hi uid.ID, err error) {
	l := a.store.gen.Layout()
	from, to := time.Time{}, l.End()
	for name, t := range map[string]*time.Time{"from": &from, "to": &to} {
		if query.Has(name) && t.UnmarshalText([]byte(query.Get(name))) != nil {
			return 0, 0, fmt.Errorf("%s must be a time like 2026-01-31T09:00:00Z", name)
		}
	}
	if lo, hi, err = l.Range(from, to); err != nil || query.Get("before") == "" {
		return lo, hi, err
	}
	before, err := OrderID(query.Get("before")).ID()
	return lo, min(hi, before), err
}

func reply[T order | page](w http.ResponseWriter, status int, body T, err error) {
	switch {
	case errors.Is(err, sql.ErrNoRows):
		http.Error(w, "no such order", http.StatusNotFound)
	case err != nil:
		slog.Error("a request failed", "err", err)
		http.Error(w, "try again later", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
	}
}
