package uidhttp

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/text/idtext"
	"github.com/uidgen/uidgen/uid"
)

func (h *handler) parse(w http.ResponseWriter, r *http.Request) {
	_, text, _ := strings.Cut(r.URL.Path, "parse/")
	var parts uid.Parts
	l := h.gen.Layout()
	id, err := idtext.Parse(text, l)
	if err == nil {
		parts, err = l.Decompose(id)
	}
	if err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return
	}
	reply(w, http.StatusOK, parts)
}

// A layoutReply has what a client needs to split IDs by itself.
type layoutReply struct {
	Layout     uid.Layout `json:"layout"`
	TimeBits   int        `json:"timeBits"`
	WorkerBits int        `json:"workerBits"`
	SeqBits    int        `json:"seqBits"`
	TickMs     int64      `json:"tickMs"`
	Epoch      time.Time  `json:"epoch"`
	End        time.Time  `json:"end"`
}

func (h *handler) layout(w http.ResponseWriter, _ *http.Request) {
	l := h.gen.Layout()
	reply(w, http.StatusOK, layoutReply{l, l.TimeBits, l.WorkerBits, l.SeqBits, cmp.Or(l.Tick, time.Second).Milliseconds(), l.Epoch.UTC(), l.End().UTC()})
}
