package tickgate

// How long the renewer waits for the store.

import "time"

// A timeoutLevel says how long one attempt to reserve may take. No single timeout would do. A dead
// connection must be dropped before a waiting caller gives up, but a slow store needs time to
// answer. So the timeout is short while the store is quick, and grows after an attempt times out.
type timeoutLevel int

const (
	shortTimeout   timeoutLevel = iota
	longTimeout                 // for one slow call
	longestTimeout              // for a write, a read and a write, as after a lost reply
)

// minTimeouts has each level's shortest timeout. A large MaxWait makes them longer.
var minTimeouts = [...]time.Duration{shortTimeout: 250 * time.Millisecond, longTimeout: 5 * time.Second, longestTimeout: 15 * time.Second}

func (l timeoutLevel) duration(maxWait time.Duration) time.Duration {
	if l == shortTimeout {
		maxWait /= 3 // the caller needs the rest for the next attempt
	}
	return max(minTimeouts[l], maxWait)
}

// afterTimeout returns the level for the attempt after one that timed out. It alternates between
// the two long levels, so that a silent store is tried on a new connection more often.
func (l timeoutLevel) afterTimeout() timeoutLevel {
	if l == longTimeout {
		return longestTimeout
	}
	return longTimeout
}

// timeoutLevelFor returns the lowest level at which a call as slow as took has a quarter to spare.
func timeoutLevelFor(took, maxWait time.Duration) timeoutLevel {
	l := shortTimeout
	for l < longestTimeout && took > l.duration(maxWait)/4*3 {
		l++
	}
	return l
}
