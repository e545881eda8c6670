package ferry

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// Long enough for a service to restart, or for another replica to take over.
	defaultPatience = 2 * time.Minute
	firstPause      = 200 * time.Millisecond
	longestPause    = 5 * time.Second
)

// An Option changes how [Start], [Follow] and [FollowRuntime] retry.
type Option func(*retrier)

// WithPatience sets for how long one outage is retried. The default is 2 minutes, and zero turns retries off.
// It does not limit a call that is under way: the context does that.
func WithPatience(patience time.Duration) Option {
	return func(r *retrier) { r.patience = patience }
}

// OnRetry calls notify with each error that is about to be retried.
func OnRetry(notify func(error)) Option {
	return func(r *retrier) { r.notify = notify }
}

// A retrier repeats one call through any number of outages.
type retrier struct {
	patience time.Duration
	notify   func(error)
	// Zero while there is no outage.
	outageBegan time.Time
	pause       time.Duration
}

func newRetrier(options []Option) *retrier {
	r := &retrier{patience: defaultPatience, notify: func(error) {}}
	for _, option := range options {
		option(r)
	}
	return r
}

// run calls attempt until it succeeds or fails for good, or until the patience or the context ends.
func (r *retrier) run(ctx context.Context, attempt func() error) error {
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !isTransient(err) {
			return err
		}
		if r.outageBegan.IsZero() {
			r.outageBegan = time.Now()
			r.pause = firstPause
		}
		if time.Since(r.outageBegan) >= r.patience {
			return fmt.Errorf("gave up after %v: %w", r.patience, err)
		}
		r.notify(err)
		// The jitter spreads out the clients that one restart has cut off together.
		select {
		case <-time.After(r.pause/2 + rand.N(r.pause/2)):
		case <-ctx.Done():
			return fmt.Errorf("%w while waiting to retry: %v", ctx.Err(), err)
		}
		r.pause = min(2*r.pause, longestPause)
	}
}

// endOutage gives the next failure the whole patience again.
func (r *retrier) endOutage() {
	r.outageBegan = time.Time{}
}

// isTransient tells whether the same call may well succeed in a moment.
func isTransient(err error) bool {
	reason := Reason(err)
	switch status.Code(err) {
	case codes.Unavailable:
		return true
	case codes.Internal, codes.Unknown:
		// Ferry's own errors all have a reason. These codes without one are how a proxy's reset of a stream shows.
		return reason == ""
	case codes.ResourceExhausted:
		// The other limits last until an operation ends, or for ever.
		return reason == "RATE_EXCEEDED" || reason == "TOO_MANY_CALLS" || reason == "TOO_MANY_BYTES"
	case codes.DeadlineExceeded:
		return reason == "REQUEST_TOO_SLOW"
	default:
		return false
	}
}
