package interleave

// A mutant is a fault in the source, which one of the scenarios must find.
type mutant struct {
	name, scenario string
	finding        string // part of what the scenario reports
	edit
}

const (
	foreign = "outside the worker's runs"
	twice   = "came twice"
	stale   = "of a past tick"
	late    = "came after Close"
)

var mutants = []mutant{
	{"loads swapped", "fast-path", foreign, edit{"uid/fastpath.go",
		"end, bias, pos := atomic.LoadUint64(&c.end), atomic.LoadInt64(&c.bias),",
		"bias, end, pos := atomic.LoadInt64(&c.bias), atomic.LoadUint64(&c.end),"}},
	{"loads swapped for a shard", "shard-fast-path", foreign, edit{"uid/shard.go",
		"end, bias, pos := atomic.LoadUint64(&c.end), atomic.LoadInt64(&c.bias),",
		"bias, end, pos := atomic.LoadInt64(&c.bias), atomic.LoadUint64(&c.end),"}},
	{"a shard's claim passes the end", "shard-fast-path", foreign, edit{"uid/shard.go",
		"pos+uint64(s.Of) <= end", "pos < end"}},
	{"no turn check before", "empty", foreign, edit{"ringbuffer/ring.go",
		"if s.turn.Load() != turn {", "if false {"}},
	{"no turn check after", "lap", foreign, edit{"ringbuffer/ring.go",
		"return v, s.turn.Load() == turn", "return v, true"}},

	// This one cannot repeat an ID, since the ring refuses a run that does not lie above all
	// that were claimed. The generator takes that refusal for the end of its layout.
	{"Forget off by one", "rewind-empty", "run out of time", edit{"uid/internal/tickgate/gate.go",
		"g.next = lastUsed + 1", "g.next = lastUsed"}},

	{"no void", "lap", foreign, edit{"ringbuffer/filler.go",
		"s.turn.Store(void)", ""}},
	{"stores swapped", "fast-path", foreign, edit{"uid/fastpath.go",
		"atomic.StoreInt64(&f.bias,", "defer atomic.StoreInt64(&f.bias,"}},
	{"end may fall", "fast-path", foreign, edit{"uid/fastpath.go",
		"end > atomic.LoadUint64(&f.end)", "true"}},
	{"two writers of the fast path", "fast-path", foreign, edit{"uid/fastpath.go",
		"!f.noting.CompareAndSwap(false, true)", "false"}},
	{"claim before the loads", "default-tick", foreign, edit{"uid/fastpath.go",
		"end, bias, pos := atomic.LoadUint64(&c.end), atomic.LoadInt64(&c.bias), c.ring.Claim()",
		"pos, end, bias := c.ring.Claim(), atomic.LoadUint64(&c.end), atomic.LoadInt64(&c.bias)"}},
	{"claim in two steps", "fast-path", twice, edit{"ringbuffer/ring.go",
		"return r.cursor.Add(1) - 1", "pos = r.cursor.Load(); r.cursor.Store(pos + 1); return pos"}},
	{"release before the drain", "close", "does not cover", edit{"uid/core.go",
		"c.ring.Skip(c.ring.Cap())", "defer c.ring.Skip(c.ring.Cap())"}},
	{"no drain", "close", late, edit{"uid/core.go",
		"c.ring.Skip(c.ring.Cap())", ""}},
	{"no stale check", "close", late, edit{"uid/local.go",
		" && int64(id) >= l.staleBelow.Load()", ""}},

	{"a direct ID in two steps", "direct", twice, edit{"uid/direct.go",
		"if d.last.CompareAndSwap(last, id)", "if d.last.Store(id); true"}},
	{"the word opens before the drain", "direct-opens", twice, edit{"uid/direct.go",
		"c.ring.Rewind()", "defer c.ring.Rewind()"}},
	{"the word closes in two steps", "direct-closes", twice, edit{"uid/direct.go",
		"last := c.direct.last.Swap(0)", "last := c.direct.last.Load(); c.direct.last.Store(0)"}},
	{"a run resumes in two steps", "direct-closes", twice, edit{"ringbuffer/filler.go",
		"r.cursor.CompareAndSwap(cursor, rest)", "r.advance(rest) || true"}},
	{"direct IDs are not released", "direct-close", "does not cover", edit{"ringbuffer/filler.go",
		"r.last, r.settled = last, rest", "r.settled = rest"}},
	{"an old claim passes once busy", "quiet-to-busy", stale, edit{"uid/quiet.go",
		" && (!ok || id >= g.staleBelow.Load())", ""}},
	{"the timer's flag is cleared late", "busy-to-quiet", stale, edit{"uid/quiet.go",
		"g.timing.Store(false)", "defer g.timing.Store(false)"}},
}
