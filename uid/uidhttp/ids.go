package uidhttp

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/uidgen/uidgen/uid"
)

const (
	maxCount = 100_000

	// A request holds one scratch, whatever its count.
	drawSize  = 1024
	writeSize = 32 << 10
	maxIDText = len(`"9223372036854775807",`)
)

type scratch struct {
	ids  [drawSize]uid.ID
	text [writeSize]byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// one answers with one ID. It calls Fill, which unlike Next stops for a client that has gone.
func (h handler) one(w http.ResponseWriter, r *http.Request) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	if err := h.gen.Fill(r.Context(), s.ids[:1]); err != nil {
		unavailable(w, err, http.StatusInternalServerError)
		return
	}
	text := strconv.AppendInt(append(s.text[:0], `{"id":"`...), int64(s.ids[0]), 10)
	setHeaders(w)
	_, _ = w.Write(append(text, "\"}\n"...)) // fails only if the client has gone
}

// many draws all the IDs before it writes any, so that a failure gets a proper status.
func (h handler) many(w http.ResponseWriter, r *http.Request) {
	values := r.URL.Query()["count"]
	count, err := strconv.Atoi(strings.TrimSpace(strings.Join(values, ",")))
	if err != nil || count < 1 || count > maxCount {
		fail(w, http.StatusBadRequest, fmt.Errorf("count must be one whole number from 1 to %d, as in /ids?count=100", maxCount))
		return
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	runs, err := h.draw(r.Context(), count, s.ids[:])
	if err != nil {
		unavailable(w, err, http.StatusInternalServerError)
		return
	}

	setHeaders(w)
	text := append(s.text[:0], `{"ids":[`...)
	for _, run := range runs {
		for i := range run.count {
			if len(text) > writeSize-2*maxIDText {
				if _, err := w.Write(text); err != nil {
					return
				}
				text = text[:0]
			}
			text = strconv.AppendInt(append(text, '"'), int64(run.first+i), 10)
			text = append(text, '"', ',')
		}
	}
	_, _ = w.Write(append(text[:len(text)-1], "]}\n"...))
}

// A run is consecutive IDs. Generators issue long ones, so a reply that waits for
// a slow client costs little memory.
type run struct{ first, count uid.ID }

func (h handler) draw(ctx context.Context, count int, buf []uid.ID) ([]run, error) {
	var runs []run
	var open run
	for ; count > 0; count -= len(buf) {
		buf = buf[:min(len(buf), count)]
		if err := h.gen.Fill(ctx, buf); err != nil {
			return nil, err
		}
		for _, id := range buf {
			if id != open.first+open.count {
				runs, open = append(runs, open), run{first: id}
			}
			open.count++
		}
	}
	return append(runs, open), nil
}
