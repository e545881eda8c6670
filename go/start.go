package ferry

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Start makes a call that starts an operation, such as the mover's Move or the runtime-manager's Provision, and
// repeats it through an outage. All attempts carry one request_id, so a repeat returns the first operation.
// "Repeating a request safely" in docs/api.md gives the two exceptions.
//
// If the request has no request_id, Start sends a copy with a new one. Set it yourself, for example to the UID of the
// object that you reconcile, to get the same operation after your own process has restarted.
//
// Follow the id of the operation in the response: it is not always the request_id. After an error the
// operation may have started all the same, if the reply was lost.
//
// A call that takes no request_id, such as ResumeOperation, is refused, since repeating it may do something else. Make
// that call directly, and pass the operation's id to [Follow].
func Start[Request proto.Message, Response any](
	ctx context.Context,
	call func(context.Context, Request, ...grpc.CallOption) (*Response, error),
	request Request,
	options ...Option,
) (*Response, error) {
	// gRPC reports a request that it cannot encode with the code of a broken stream, which would be retried.
	if _, err := proto.Marshal(request); err != nil {
		return nil, fmt.Errorf("cannot encode the request: %w", err)
	}
	if !request.ProtoReflect().IsValid() {
		return nil, fmt.Errorf("the %T is nil", request)
	}
	// An id left in the caller's request would make its next use return this operation, and do nothing.
	request = proto.CloneOf(request)
	id, ok := ensureRequestID(request.ProtoReflect())
	if !ok {
		return nil, fmt.Errorf("a %T has no request_id, so it is not safe to retry; make the call directly", request)
	}

	var response *Response
	err := newRetrier(options).run(ctx, func() (err error) {
		response, err = call(ctx, request)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("request %s: %w", id, err)
	}
	return response, nil
}

// ensureRequestID returns the request's id, which it sets if that is empty. It fails if there is no such field.
func ensureRequestID(request protoreflect.Message) (id string, ok bool) {
	fields := request.Descriptor().Fields()
	if field := fields.ByName("request_id"); field != nil {
		if !request.Has(field) {
			request.Set(field, protoreflect.ValueOfString(uuid.NewString()))
		}
		return request.Get(field).String(), true
	}
	// A change of providers has its id in `run`, and a recovery in `restore`.
	for _, name := range []protoreflect.Name{"run", "restore"} {
		if field := fields.ByName(name); field != nil && field.Message() != nil {
			return ensureRequestID(request.Mutable(field).Message())
		}
	}
	return "", false
}
