// Package uidhttp serves a generator's IDs over HTTP. Its root answers as genid.js
// does, so that server's clients work unchanged.
//
//	GET or POST /             {"id":"2195097577689344"}
//	GET or POST /ids?count=N  {"ids":["…"]}, for N from 1 to 100,000
//	GET /parse/{id}           {"id":"…","time":"…","worker":1,"sequence":0}
//	GET /healthz              {"status":"ok"}, or 503 if no ID can be issued
//
// Errors are {"error":"…"}. A lack of IDs that may pass is a 503 with Retry-After.
// There is no authentication.
package uidhttp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/uidgen/uidgen/uid"
)

// healthTimeout outlasts the wait for the next one-second tick.
const healthTimeout = 2 * time.Second

// New returns a handler that serves IDs from g. Mount it below a path with
// [http.StripPrefix]. Cap a cached generator's lead, or a client in a loop can use
// up the layout's time.
func New(g uid.Generator) http.Handler { return handler{g} }

type handler struct{ gen uid.Generator }

// ServeHTTP routes by hand: ServeMux answers a wrong path or method in plain text.
func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.Path, "/")
	switch text, parse := strings.CutPrefix(path, "parse/"); {
	case path == "":
		if allow(w, r, true) {
			h.one(w, r)
		}
	case path == "ids":
		if allow(w, r, true) {
			h.many(w, r)
		}
	case parse:
		if allow(w, r, false) {
			h.parse(w, text)
		}
	case path == "healthz":
		if allow(w, r, false) {
			h.health(w, r)
		}
	default:
		fail(w, http.StatusNotFound, errors.New("no such path; want /, /ids?count=N, /parse/{id} or /healthz"))
	}
}

func allow(w http.ResponseWriter, r *http.Request, post bool) bool {
	if r.Method == http.MethodGet || r.Method == http.MethodHead || post && r.Method == http.MethodPost {
		return true
	}
	methods := "GET, HEAD"
	if post {
		methods += ", POST"
	}
	w.Header().Set("Allow", methods)
	fail(w, http.StatusMethodNotAllowed, fmt.Errorf("method not allowed; want %s", methods))
	return false
}

func (h handler) parse(w http.ResponseWriter, text string) {
	var parts uid.Parts
	id, err := uid.ParseID(strings.Trim(text, " \t\r\n\"'"))
	if err == nil {
		parts, err = h.gen.Layout().Decompose(id)
	}
	if err != nil {
		fail(w, http.StatusBadRequest, err)
		return
	}
	reply(w, http.StatusOK, parts)
}

// health draws an ID, which is the only proof that one can be issued.
func (h handler) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	if err := h.gen.Fill(ctx, make([]uid.ID, 1)); err != nil {
		unavailable(w, err, http.StatusServiceUnavailable)
		return
	}
	reply(w, http.StatusOK, map[string]string{"status": "ok"})
}

// unavailable reports a generator's error. Only the layout's end is for good, and
// gets the status ended.
func unavailable(w http.ResponseWriter, err error, ended int) {
	if errors.Is(err, uid.ErrTimeExhausted) {
		fail(w, ended, err)
		return
	}
	w.Header().Set("Retry-After", "1")
	fail(w, http.StatusServiceUnavailable, err)
}

func fail(w http.ResponseWriter, status int, err error) {
	w.Header().Set("X-Content-Type-Options", "nosniff") // the message can quote the request
	reply(w, status, map[string]string{"error": err.Error()})
}

func reply[T uid.Parts | map[string]string](w http.ResponseWriter, status int, body T) {
	setHeaders(w)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

// setHeaders does what two calls of Header.Set would, in one allocation.
// A cached reply would be a duplicate ID.
func setHeaders(w http.ResponseWriter) {
	header, values := w.Header(), []string{"application/json", "no-store"}
	header["Content-Type"], header["Cache-Control"] = values[0:1:1], values[1:2:2]
}
