package safelog

import (
	"sync/atomic"
	"time"
)

// A Limit holds when a kind of line was last logged. It is safe for concurrent use.
type Limit struct{ last atomic.Pointer[time.Time] }

// Allows reports whether the line may be logged now, which it may once in every span.
func (l *Limit) Allows(every time.Duration) bool {
	last := l.last.Load()
	return (last == nil || time.Since(*last) >= every) && l.last.CompareAndSwap(last, new(time.Now()))
}
