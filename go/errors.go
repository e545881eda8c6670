package ferry

import (
	"errors"
	"fmt"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"

	typesv1 "ferry.dev/client/api/types/v1"
)

// The domain of the ErrorInfo in Ferry's errors.
const errorDomain = "ferry.dev"

// An OperationError says that an operation is no longer running, and has not done all that was asked.
type OperationError struct {
	// The operation's id.
	ID string
	// The name of its state, such as "STATE_HELD".
	State string
	// Why it failed or stopped. Nil if nothing went wrong, as with an operation that is held.
	Failure *typesv1.Failure
	// The Clusters that are on the target, but were not ready within the request's ready_timeout.
	NotReady []*typesv1.ObjectRef
}

func (e *OperationError) Error() string {
	text := fmt.Sprintf("operation %s ended in %s", e.ID, e.State)
	if len(e.NotReady) > 0 {
		text += fmt.Sprintf(", with %d of its Clusters not ready", len(e.NotReady))
	}
	for _, part := range []string{e.Failure.GetReason(), e.Failure.GetMessage()} {
		if part != "" {
			text += ": " + part
		}
	}
	if remedy := e.Failure.GetRemedy(); remedy != "" {
		text += "; " + remedy
	}
	return text
}

// Reason returns the stable name for the cause of a failed call or an [*OperationError], such as "OPERATION_RUNNING"
// or "BLOCKED". It is empty if Ferry gave none, as for a broken connection. Decide by it, and never by a message.
func Reason(err error) string {
	if ended, ok := errors.AsType[*OperationError](err); ok {
		return ended.Failure.GetReason()
	}
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.GetDomain() == errorDomain {
			return info.GetReason()
		}
	}
	return ""
}
