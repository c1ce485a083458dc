package retry

import (
	"context"
	"errors"
	"time"
)

// Linger returns a context that ends d after ctx does, so that cleanup can finish. It ends with
// the same error as ctx, because stores explain what they were waiting for only after a deadline.
func Linger(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	longer, expire := context.WithoutCancel(ctx), func() {}
	if deadline, ok := ctx.Deadline(); ok {
		longer, expire = context.WithTimeout(longer, max(time.Until(deadline), 0)+d)
	}
	longer, cancel := context.WithCancel(longer)
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			time.AfterFunc(d, cancel)
		}
	})
	return longer, func() {
		stop()
		cancel()
		expire()
	}
}
