package ferry

import (
	"context"
	"fmt"

	"google.golang.org/grpc"

	moverv1 "ferry.dev/client/api/mover/v1"
	runtimev1 "ferry.dev/client/api/runtime/v1"
)

// Follow waits until an operation of the mover is no longer running, and returns it. It passes each event to onEvent,
// which may be nil, and after a break it carries on from the last one.
//
// The error is nil only if the operation has succeeded and no Cluster has missed the request's ready_timeout. Any other
// ending, HELD and STOPPED included, returns the operation together with an [*OperationError].
//
// With any other error the operation is nil and its outcome is unknown. Ending the context does not cancel it.
func Follow(
	ctx context.Context,
	mover moverv1.MoverServiceClient,
	id string,
	onEvent func(*moverv1.WatchOperationResponse),
	options ...Option,
) (*moverv1.Operation, error) {
	type event = moverv1.WatchOperationResponse
	events := watch[event]{
		open: func(ctx context.Context, after uint64) (grpc.ServerStreamingClient[event], error) {
			return mover.WatchOperation(ctx, &moverv1.WatchOperationRequest{Id: id, AfterSequence: after})
		},
		sequence: (*event).GetSequence,
		isEnding: func(e *event) bool { return e.GetEnded() != nil },
		deliver:  onEvent,
		retrier:  newRetrier(options),
	}
	ending, err := events.untilEnding(ctx)
	if err != nil {
		return nil, fmt.Errorf("the outcome of operation %s is unknown: %w", id, err)
	}

	operation := ending.GetEnded()
	notReady := operation.GetSummary().GetNotReady()
	if operation.GetState() == moverv1.State_STATE_SUCCEEDED && len(notReady) == 0 {
		return operation, nil
	}
	state := operation.GetState().String()
	return operation, &OperationError{ID: id, State: state, Failure: operation.GetFailure(), NotReady: notReady}
}

// FollowRuntime is [Follow] for an operation of the runtime-manager. Each of its events holds the whole operation.
//
// A call that had nothing to do returns no operation, so check for nil before you follow one.
func FollowRuntime(
	ctx context.Context,
	manager runtimev1.RuntimeServiceClient,
	id string,
	onEvent func(*runtimev1.WatchOperationResponse),
	options ...Option,
) (*runtimev1.Operation, error) {
	type event = runtimev1.WatchOperationResponse
	events := watch[event]{
		open: func(ctx context.Context, after uint64) (grpc.ServerStreamingClient[event], error) {
			return manager.WatchOperation(ctx, &runtimev1.WatchOperationRequest{Id: id, AfterSequence: after})
		},
		sequence: func(e *event) uint64 { return e.GetOperation().GetSequence() },
		isEnding: func(e *event) bool {
			return e.GetOperation().GetState() != runtimev1.OperationState_OPERATION_STATE_IN_PROGRESS
		},
		deliver: onEvent,
		retrier: newRetrier(options),
	}
	ending, err := events.untilEnding(ctx)
	if err != nil {
		return nil, fmt.Errorf("the outcome of operation %s is unknown: %w", id, err)
	}

	operation := ending.GetOperation()
	if operation.GetState() == runtimev1.OperationState_OPERATION_STATE_SUCCEEDED {
		return operation, nil
	}
	return operation, &OperationError{ID: id, State: operation.GetState().String(), Failure: operation.GetFailure()}
}
