package interleave

// A scenario is a generator on a ring of two slots, and the threads that use it at once.
type scenario struct {
	name    string
	cached  bool // it is never quiet, unless it is also timed
	timed   bool // it has the system's clock and the default schedule
	seqBits int  // 1 is the least; two shards need 2, and a Local's blocks 3. More would bring in chance.
	before  []op // runs alone first
	threads [][]op
}

// A cached generator starts with a full ring, which lacks only ID 0.
var scenarios = []scenario{
	{name: "fast-path", cached: true, seqBits: 2,
		before:  []op{next},
		threads: [][]op{{next}, {next, next}, {next}}},
	{name: "shard-fast-path", cached: true, seqBits: 3,
		before:  []op{fill, next, next, next},
		threads: [][]op{{inShard}, {next, next}, {next}}},
	{name: "lap", cached: true, seqBits: 1,
		threads: [][]op{{next}, {next, next}, {refill}}},
	{name: "empty", cached: true, seqBits: 1,
		before:  []op{fill},
		threads: [][]op{{next}, {fill}, {refill}}},
	{name: "batches", cached: true, seqBits: 2,
		threads: [][]op{{inShard, inShard}, {fill, next}, {refill}}},
	{name: "drop", cached: true, seqBits: 2,
		before:  []op{next},
		threads: [][]op{{next, next}, {inShard}, {tick, refill}}},
	{name: "rewind", cached: true, seqBits: 1,
		before:  []op{next, jump, refill, back},
		threads: [][]op{{next}, {fill}, {refill}}},
	{name: "rewind-empty", cached: true, seqBits: 1,
		before:  []op{next, next, refill, jumpOut, refill, back},
		threads: [][]op{{next}, {next}, {refill}}},
	{name: "local", cached: true, seqBits: 3,
		before:  []op{fill, next},
		threads: [][]op{{local, local, local}, {local, next}, {tick, refill}}},
	{name: "close", cached: true, seqBits: 3,
		before:  []op{fill, fill},
		threads: [][]op{{next, inShard}, {local, local}, {shut}}},

	// The first take of a later tick opens the word of direct IDs, and two more make the generator busy.
	{name: "direct", cached: true, timed: true, seqBits: 3,
		before:  []op{tick, next},
		threads: [][]op{{next}, {next}, {tick, next}}},
	{name: "direct-opens", cached: true, timed: true, seqBits: 2,
		before:  []op{tick},
		threads: [][]op{{next}, {next}, {local}}},
	{name: "direct-closes", cached: true, timed: true, seqBits: 2,
		before:  []op{tick, next, tick, next, tick, next, tick, next, tick, next}, // four claims on the empty ring end a turn
		threads: [][]op{{next}, {next}, {stats}}},
	{name: "direct-close", cached: true, timed: true, seqBits: 2,
		before:  []op{tick, next, tick},
		threads: [][]op{{next}, {local}, {shut}}},
	{name: "quiet-to-busy", cached: true, timed: true, seqBits: 3,
		before:  []op{tick, stats},
		threads: [][]op{{next}, {inShard, inShard}}},
	{name: "busy-to-quiet", cached: true, timed: true, seqBits: 3,
		before:  []op{next, next, tick},
		threads: [][]op{{timer}, {fill, fill, local}, {next}}},

	{name: "default-start", seqBits: 1,
		threads: [][]op{{next}, {next}, {next}}},
	{name: "default-tick", seqBits: 2,
		before:  []op{next, next},
		threads: [][]op{{next, next}, {inShard}, {tick, next}}},
	{name: "default-close", seqBits: 2,
		before:  []op{next},
		threads: [][]op{{next, inShard}, {fill}, {shut}}},
}
