package ferry

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A stream that stayed open this long was healthy, even if the operation had nothing to say.
const healthyAfter = 30 * time.Second

var errClosedEarly = status.Error(codes.Unavailable, "the watch closed before the operation ended")

// A watch joins the streams of an operation's events into one.
type watch[Event any] struct {
	open     func(ctx context.Context, after uint64) (grpc.ServerStreamingClient[Event], error)
	sequence func(*Event) uint64
	isEnding func(*Event) bool
	// May be nil.
	deliver func(*Event)
	retrier *retrier
	// The sequence number of the last event that was delivered.
	after uint64
}

// untilEnding delivers the events, and returns the last.
func (w *watch[Event]) untilEnding(ctx context.Context) (*Event, error) {
	var ending *Event
	err := w.retrier.run(ctx, func() (err error) {
		ending, err = w.readStream(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	w.accept(ending)
	return ending, nil
}

// readStream delivers the events of one stream, except for the ending, which it returns.
func (w *watch[Event]) readStream(ctx context.Context) (*Event, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := w.open(ctx, w.after)
	if err != nil {
		return nil, err
	}
	// This waits until the service has accepted or refused the watch, so that a slow refusal does not pass for a healthy
	// stream. Recv reports any error.
	_, _ = stream.Header()
	opened := time.Now()

	// The history of a resumed operation may hold an earlier ending, so only one that closes the stream counts. If the
	// stream breaks right after the true ending, the next stream repeats it.
	var ending *Event
	for {
		event, err := stream.Recv()
		if time.Since(opened) >= healthyAfter {
			w.retrier.endOutage()
		}
		switch {
		case errors.Is(err, io.EOF) && ending != nil:
			return ending, nil
		case errors.Is(err, io.EOF):
			return nil, errClosedEarly
		case err != nil:
			return nil, err
		case w.isEnding(event):
			ending = event
		default:
			ending = nil
			w.accept(event)
		}
	}
}

func (w *watch[Event]) accept(event *Event) {
	if sequence := w.sequence(event); sequence != w.after {
		w.after = sequence
		w.retrier.endOutage()
	}
	if w.deliver != nil {
		w.deliver(event)
	}
}
