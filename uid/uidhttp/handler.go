// Package uidhttp serves a generator's IDs over HTTP.
//
//	GET or POST /             {"id":"2195097577689344"}
//	GET or POST /ids?count=N  {"ids":["…"]}, for N from 1 to 100,000
//	/api/snowflake/get/{key}  2195097577689344, for any method and key
//	GET /parse/{id}           {"id":"…","time":"…","worker":1,"sequence":0}
//	GET /layout               {"layout":"…","timeBits":30,…}
//	GET /healthz              {"status":"ok"}, or 503 if no ID can be issued
//	GET /livez                {"status":"ok"}, without drawing an ID
//
// The first two routes take format=text, for one ID a line, and shard=S&shards=N, for IDs
// with id % N == S. Each ID of a shard uses up N of the generator's IDs, and one request may
// use up 10,000,000 at most.
//
// Every reply has Cache-Control: no-store and Vary: *, since a cached reply would repeat IDs.
// A cache can be told to ignore both, so clients should use POST.
//
// The root answers as genid.js does, and /api/snowflake/get as Meituan's Leaf does.
//
// Errors are {"error":"…"}. A transient lack of IDs is a 503 with Retry-After. Its text
// names only the kind of fault, and [log/slog.Default] gets the details, once a minute
// for each kind. No request waits more than 50 seconds for IDs. There is no authentication.
//
// # Batches
//
// The rate of a [uid.DefaultGenerator] is limited, and so is that of a cached
// generator with MaxLead. The handler then keeps some IDs for single requests and health
// checks, which batches and requests for a shard may not take.
//
// If a batch would pass MaxLead, and cannot be served within 2 seconds, it is refused, and
// Retry-After says when it will fit. A batch that is larger than the generator can ever give
// at once is drawn as ticks come, or refused if that would take over 45 seconds. A refused
// batch has drawn no IDs, and the generator's RejectedTake is not called for it.
package uidhttp

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/uidgen/uidgen/internal/safelog"
	"github.com/uidgen/uidgen/uid"
)

const (
	// drawTimeout leaves time to reply within a minute, after which many proxies give up.
	drawTimeout = 50 * time.Second

	// healthTimeout is long enough to wait for the next one-second tick.
	healthTimeout = 2 * time.Second

	jsonType = "application/json"
	textType = "text/plain; charset=utf-8"
)

// New returns a handler that serves IDs from g. Mount it below a path with
// [http.StripPrefix]. Cap a cached generator's lead, or a client in a loop can use
// up the layout's time.
//
// As a ServeMux does, the handler sets the request's Pattern to the route that it matched.
func New(g uid.Generator) http.Handler {
	return &handler{gen: g, pacer: newPacer(g), log: safelog.New(nil, 0)}
}

type handler struct {
	gen    uid.Generator
	pacer  *pacer
	log    safelog.Logger
	logged [len(faults)]safelog.Limit
}

type route struct {
	pattern string   // a wildcard at its end matches the rest of the path
	methods []string // nil for any
	serve   func(*handler, http.ResponseWriter, *http.Request)
}

var (
	get       = []string{http.MethodGet, http.MethodHead}
	getOrPost = []string{http.MethodGet, http.MethodHead, http.MethodPost}

	routes = []route{
		{"/", getOrPost, (*handler).root},
		{"/ids", getOrPost, (*handler).ids},
		{"/api/snowflake/get/{key}", nil, (*handler).leaf},
		{"/parse/{id}", get, (*handler).parse},
		{"/layout", get, (*handler).layout},
		{"/healthz", get, (*handler).health},
		{"/livez", get, (*handler).live},
	}
)

// ServeHTTP routes by hand: ServeMux answers a wrong path or method in plain text.
func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.Path, "/") // StripPrefix may have taken it
	i := slices.IndexFunc(routes, func(to route) bool {
		prefix, _, wildcard := strings.Cut(to.pattern[1:], "{")
		return path == prefix || wildcard && strings.HasPrefix(path, prefix)
	})
	if i < 0 {
		fail(w, http.StatusNotFound, "no such path; want /, /ids?count=N, /api/snowflake/get/{key}, /parse/{id}, /layout, /healthz or /livez")
		return
	}
	to := &routes[i]
	r.Pattern = to.pattern
	if to.methods != nil && !slices.Contains(to.methods, r.Method) {
		methods := strings.Join(to.methods, ", ")
		w.Header().Set("Allow", methods)
		fail(w, http.StatusMethodNotAllowed, "method not allowed; want "+methods)
	} else if skipBody(w, r) {
		to.serve(h, w, r)
	}
}

// health draws an ID, which is the only proof that one can be issued.
func (h *handler) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	if err := h.gen.Fill(ctx, make([]uid.ID, 1)); err != nil {
		h.unavailable(w, err, http.StatusServiceUnavailable)
		return
	}
	h.live(w, r)
}

func (*handler) live(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, map[string]string{"status": "ok"})
}

func fail(w http.ResponseWriter, status int, message string) {
	w.Header().Set("X-Content-Type-Options", "nosniff") // the message can quote the request
	reply(w, status, map[string]string{"error": message})
}

func reply[T uid.Parts | layoutReply | map[string]string](w http.ResponseWriter, status int, body T) {
	setHeaders(w, jsonType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

// setHeaders does what three calls of Header.Set would, in one allocation. A cached reply
// would be a duplicate ID, and Vary stops a cache that is set to ignore Cache-Control.
func setHeaders(w http.ResponseWriter, contentType string) {
	header, values := w.Header(), []string{contentType, "no-store", "*"}
	header["Content-Type"], header["Cache-Control"], header["Vary"] = values[0:1:1], values[1:2:2], values[2:3:3]
}
