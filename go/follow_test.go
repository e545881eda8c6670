package ferry_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	ferry "ferry.dev/client"
	moverv1 "ferry.dev/client/api/mover/v1"
	runtimev1 "ferry.dev/client/api/runtime/v1"
	typesv1 "ferry.dev/client/api/types/v1"
)

func event(sequence uint64) *moverv1.WatchOperationResponse {
	return &moverv1.WatchOperationResponse{Sequence: sequence, Event: &moverv1.WatchOperationResponse_Waiting{}}
}

func ended(sequence uint64, state moverv1.State) *moverv1.WatchOperationResponse {
	ending := &moverv1.WatchOperationResponse_Ended{Ended: &moverv1.Operation{State: state}}
	return &moverv1.WatchOperationResponse{Sequence: sequence, Event: ending}
}

func succeeded(sequence uint64) *moverv1.WatchOperationResponse {
	return ended(sequence, moverv1.State_STATE_SUCCEEDED)
}

// after delays an answer, on the clock of synctest.
func after(delay time.Duration, then answer) answer {
	return func(stream grpc.ServerStream) error {
		select {
		case <-time.After(delay):
			return then(stream)
		case <-stream.Context().Done():
			return stream.Context().Err()
		}
	}
}

// opened accepts the watch before it answers.
func opened(then answer) answer {
	return func(stream grpc.ServerStream) error {
		if err := stream.SendHeader(nil); err != nil {
			return err
		}
		return then(stream)
	}
}

func follow(ctx context.Context, service *standIn) (*moverv1.Operation, error) {
	return ferry.Follow(ctx, moverv1.NewMoverServiceClient(service), "id", nil)
}

func TestEachEventArrivesOnceAcrossBreaks(t *testing.T) {
	const resumed = 1_000_000_000
	held := ended(2, moverv1.State_STATE_HELD)
	for name, test := range map[string]struct {
		answers    []answer
		wantAfter  []uint64
		wantEvents []uint64
	}{
		"a broken stream": {
			[]answer{reply(errBroken, event(1), event(2)), reply(errBroken), reply(nil, event(3), succeeded(4))},
			[]uint64{0, 2, 2}, []uint64{1, 2, 3, 4},
		},
		"a stream that closes without an ending": {
			[]answer{reply(nil, event(1)), reply(nil), reply(nil, succeeded(2))},
			[]uint64{0, 1, 1}, []uint64{1, 2},
		},
		"a break right after the ending": {
			[]answer{reply(errBroken, event(1), succeeded(2)), reply(nil, succeeded(2))},
			[]uint64{0, 1}, []uint64{1, 2},
		},
		"an earlier ending in the history": {
			[]answer{reply(nil, event(1), held, event(resumed)), reply(nil, succeeded(resumed+1))},
			[]uint64{0, resumed}, []uint64{1, resumed, resumed + 1},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			service := serve(t, test.answers...)
			var events []uint64
			note := func(event *moverv1.WatchOperationResponse) { events = append(events, event.GetSequence()) }
			_, err := ferry.Follow(t.Context(), moverv1.NewMoverServiceClient(service), "id", note)
			asked := received(t, service, (*moverv1.WatchOperationRequest).GetAfterSequence)
			if err != nil || !slices.Equal(events, test.wantEvents) || !slices.Equal(asked, test.wantAfter) {
				t.Errorf("%s: error %v, events %v, asked after %v", name, err, events, asked)
			}
		})
	}
}

func TestEveryStateButSucceededIsAnError(t *testing.T) {
	// The last is a state that a later release might add.
	for state := range moverv1.State(len(moverv1.State_name) + 1) {
		synctest.Test(t, func(t *testing.T) {
			operation, err := follow(t.Context(), serve(t, reply(nil, ended(1, state))))
			_, isOperationError := errors.AsType[*ferry.OperationError](err)
			wantError := state != moverv1.State_STATE_SUCCEEDED
			if operation == nil || operation.GetState() != state || isOperationError != wantError || (err != nil) != wantError {
				t.Errorf("%v gave %v and %v", state, operation, err)
			}
		})
	}
}

func TestAFailureKeepsItsReasonAndItsRemedy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ending := ended(1, moverv1.State_STATE_STOPPED)
		ending.GetEnded().Failure = &typesv1.Failure{Reason: "RIGHT_MISSING", Message: "cannot delete", Remedy: "grant it"}
		_, err := follow(t.Context(), serve(t, reply(nil, ending)))
		want := "operation id ended in STATE_STOPPED: RIGHT_MISSING: cannot delete; grant it"
		if ferry.Reason(err) != "RIGHT_MISSING" || err.Error() != want {
			t.Errorf("got %v", err)
		}
	})
}

func TestClustersThatAreNotReadyAreAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ending := succeeded(1)
		ending.GetEnded().Summary = &moverv1.Summary{NotReady: []*typesv1.ObjectRef{{Name: "slow"}}}
		_, err := follow(t.Context(), serve(t, reply(nil, ending)))
		if failed, ok := errors.AsType[*ferry.OperationError](err); !ok || len(failed.NotReady) != 1 {
			t.Errorf("got %v", err)
		}
	})
}

func TestASummaryMayExceedTheDefaultLimitOfGRPC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ending := succeeded(1)
		ending.GetEnded().Summary = &moverv1.Summary{Archive: strings.Repeat("x", 5<<20)}
		operation, err := follow(t.Context(), serve(t, reply(nil, ending)))
		if err != nil || len(operation.GetSummary().GetArchive()) != 5<<20 {
			t.Errorf("got %v", err)
		}
	})
}

func TestAWatchThatIsLostHasNoOutcome(t *testing.T) {
	for name, test := range map[string]struct {
		answer answer
		want   codes.Code
	}{
		"an unknown id":          {reply(refusal(codes.NotFound, "OPERATION_NOT_FOUND")), codes.NotFound},
		"empty streams":          {reply(nil), codes.Unavailable},
		"the same event forever": {reply(errBroken, event(1)), codes.Unavailable},
		"slow refusals":          {after(time.Minute, reply(errBroken)), codes.Unavailable},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			operation, err := follow(ctx, serve(t, test.answer))
			_, isOperationError := errors.AsType[*ferry.OperationError](err)
			if operation != nil || isOperationError || status.Code(err) != test.want {
				t.Errorf("%s: got %v and %v", name, operation, err)
			}
		})
	}
}

func TestEachOutageGetsTheWholePatience(t *testing.T) {
	var talking, quiet []answer
	for sequence := range uint64(20) {
		talking = append(talking, after(20*time.Second, reply(errBroken, event(sequence+1))))
		quiet = append(quiet, opened(after(35*time.Second, reply(errBroken))))
	}
	for name, answers := range map[string][]answer{"new events": talking, "long and quiet streams": quiet} {
		synctest.Test(t, func(t *testing.T) {
			if _, err := follow(t.Context(), serve(t, append(answers, reply(nil, succeeded(21)))...)); err != nil {
				t.Errorf("with %s between the breaks: %v", name, err)
			}
		})
	}
}

func TestTheContextEndsAnOpenWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := follow(ctx, serve(t, opened(after(time.Hour, reply(nil, succeeded(1))))))
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestARuntimesOperationIsFollowedAcrossABreak(t *testing.T) {
	version := func(sequence uint64, state runtimev1.OperationState) *runtimev1.WatchOperationResponse {
		return &runtimev1.WatchOperationResponse{Operation: &runtimev1.Operation{Sequence: sequence, State: state}}
	}
	running := version(3, runtimev1.OperationState_OPERATION_STATE_IN_PROGRESS)
	for state, wantError := range map[runtimev1.OperationState]bool{
		runtimev1.OperationState_OPERATION_STATE_SUCCEEDED:   false,
		runtimev1.OperationState_OPERATION_STATE_FAILED:      true,
		runtimev1.OperationState_OPERATION_STATE_UNSPECIFIED: true,
	} {
		synctest.Test(t, func(t *testing.T) {
			service := serve(t, reply(nil, running), reply(nil, version(7, state)))
			operation, err := ferry.FollowRuntime(t.Context(), runtimev1.NewRuntimeServiceClient(service), "id", nil)
			asked := received(t, service, (*runtimev1.WatchOperationRequest).GetAfterSequence)
			if operation.GetSequence() != 7 || (err != nil) != wantError || !slices.Equal(asked, []uint64{0, 3}) {
				t.Errorf("%v gave %v and %v, asked after %v", state, operation, err, asked)
			}
		})
	}
}
