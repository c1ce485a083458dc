package leaseorders

import "time"

// A scenario is threads of steps, which run in every order.
type scenario struct {
	name    string
	faults  int    // the most in one schedule, at full size; `make test` allows one fewer
	before  []step // runs alone first, without faults
	threads [][]step
	after   []step // runs alone last, without faults
	server  bool   // the store gives an incarnation
}

const (
	ms   = time.Millisecond // as close as two reservations can be, which tempts a holder to confuse them
	near = time.Second
	far  = time.Hour
)

var scenarios = []scenario{
	// The store is sound.
	{name: "alone", faults: 4,
		before:  []step{claim(A), reserve(A, 0)},
		threads: [][]step{{reserve(A, ms), reserve(A, 2*ms), reserve(A, 3*ms), release(A, near)}}},
	{name: "first-starts", faults: 3,
		threads: [][]step{{claim(A), reserve(A, near)}, {claim(B), reserve(B, near)}}},
	{name: "handover", faults: 2,
		before:  []step{claim(A), reserve(A, far)},
		threads: [][]step{{release(A, near)}, {claim(B), reserve(B, near), release(B, 0)}, {claim(C), reserve(C, near)}}},
	{name: "takeover", faults: 3,
		before:  []step{claim(A), reserve(A, far), expire},
		threads: [][]step{{reserve(A, far), release(A, near)}, {claim(B), reserve(B, near)}}},
	{name: "expiry", faults: 2,
		before:  []step{claim(A), reserve(A, far)},
		threads: [][]step{{reserve(A, far), release(A, near)}, {expire, claim(B), reserve(B, near), release(B, ms)}}},
	{name: "retirement", faults: 3,
		before:  []step{claim(A), reserve(A, near)},
		threads: [][]step{{reserve(A, far), release(A, near)}, {claim(B), reserve(B, near)}, {retire}}},

	// It loses data once.
	{name: "loss", faults: 2,
		before:  []step{claim(A), reserve(A, near)},
		threads: [][]step{{reserve(A, near), reserve(A, far)}, {lose, claim(B), reserve(B, near), reserve(B, far)}}},
	{name: "loss-and-release", faults: 2,
		before:  []step{claim(A), reserve(A, near)},
		threads: [][]step{{release(A, near)}, {lose, claim(B), reserve(B, far), release(B, near)}}},
	{name: "loss-of-a-handover", faults: 2,
		before:  []step{claim(C), reserve(C, far), release(C, near), claim(A), reserve(A, near)},
		threads: [][]step{{reserve(A, near)}, {lose, claim(B), reserve(B, near)}}},
	{name: "loss-of-a-takeover", faults: 2,
		before:  []step{claim(A), reserve(A, near), expire, claim(B), reserve(B, near), lose},
		threads: [][]step{{reserve(A, near)}, {reserve(B, near)}, {claim(C), reserve(C, near)}}},
	{name: "loss-and-retirement", faults: 2,
		before:  []step{claim(A), reserve(A, near), lose},
		threads: [][]step{{reserve(A, near)}, {claim(B), reserve(B, near)}, {retire}}},
	{name: "loss-during-a-start", faults: 2,
		before:  []step{claim(D), reserve(D, far)},
		threads: [][]step{{claim(A), reserve(A, near)}, {lose, reserve(D, far)}}},
	{name: "two-floors", faults: 2,
		before:  []step{claim(A), claim(D), reserve(A, near), reserve(D, far), lose},
		threads: [][]step{{reserve(A, near)}, {reserve(D, far)}}},

	// It is a server, so not even a loss may let two leases share time.
	{name: "restore", faults: 2, server: true,
		before:  []step{claim(A), reserve(A, near), lose},
		threads: [][]step{{reserve(A, near)}, {claim(B), atOnce(B), reserve(B, near)}}},
	{name: "restore-and-two-starts", faults: 1, server: true,
		before:  []step{claim(A), reserve(A, 50*time.Second), lose},
		threads: [][]step{{reserve(A, near)}, {claim(B), reserve(B, near)}, {claim(C), reserve(C, near)}}},
	{name: "restore-during-a-start", faults: 2, server: true,
		before:  []step{claim(A), reserve(A, near)},
		threads: [][]step{{claim(B), reserve(B, near)}, {lose}}},
	{name: "restore-of-a-takeover", faults: 2, server: true,
		before:  []step{claim(A), reserve(A, near), expire, claim(B), reserve(B, near), lose},
		threads: [][]step{{reserve(A, near), reserve(A, near)}, {reserve(B, near)}}},
	{name: "restart", faults: 2, server: true,
		before:  []step{claim(A), reserve(A, near)},
		threads: [][]step{{move(A, C)}, {restart}},
		after:   []step{move(A, C), outlast, release(A, 0), claim(B), ordinary(B)}},
	{name: "move-and-restore", faults: 2, server: true,
		before:  []step{restart, claim(A), reserve(A, near), outlast},
		threads: [][]step{{move(A, B)}},
		after:   []step{outlast, move(A, B), outlast, move(A, B), lose, claim(C), reserve(C, near)}}, // a late write can spoil one more move
}
