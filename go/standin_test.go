package ferry_test

import (
	"context"
	"net"
	"sync"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	ferry "ferry.dev/client"
)

// A standIn is a gRPC server in memory that answers from a script, in place of any of Ferry's services. Tests run it
// under synctest, where time passes at once. The fleet tests run the example against the real services.
type standIn struct {
	*grpc.ClientConn
	mutex    sync.Mutex
	requests []proto.Message
}

// An answer is what the stand-in does with one call.
type answer func(grpc.ServerStream) error

// serve gives each call the next answer, and repeats the last for ever.
func serve(t *testing.T, answers ...answer) *standIn {
	return serveWith(t, nil, []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}, answers...)
}

func serveWith(t *testing.T, ofServer []grpc.ServerOption, ofClient []grpc.DialOption, answers ...answer) *standIn {
	t.Helper()
	service := &standIn{}
	handle := func(_ any, stream grpc.ServerStream) error {
		// An Empty keeps the fields of any request, as unknown ones.
		request := &emptypb.Empty{}
		if err := stream.RecvMsg(request); err != nil {
			return err
		}
		service.mutex.Lock()
		next := answers[min(len(service.requests), len(answers)-1)]
		service.requests = append(service.requests, request)
		service.mutex.Unlock()
		return next(stream)
	}
	listener := bufconn.Listen(1 << 20)
	server := grpc.NewServer(append(ofServer, grpc.UnknownServiceHandler(handle))...)
	go server.Serve(listener)
	t.Cleanup(server.Stop)

	dial := grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) })
	connection, err := ferry.NewClient("passthrough:///stand-in", append(ofClient, dial)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { connection.Close() })
	service.ClientConn = connection
	return service
}

func (s *standIn) calls() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.requests)
}

// received returns one value from each request so far, read as the given type.
func received[Request proto.Message, Value any](t *testing.T, s *standIn, read func(Request) Value) []Value {
	t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var values []Value
	for _, unknown := range s.requests {
		var none Request
		request := none.ProtoReflect().New().Interface()
		if err := proto.Unmarshal(unknown.ProtoReflect().GetUnknown(), request); err != nil {
			t.Fatal(err)
		}
		values = append(values, read(request.(Request)))
	}
	return values
}

// reply sends the messages, and then ends the call with the error, which may be nil.
func reply(end error, messages ...proto.Message) answer {
	return func(stream grpc.ServerStream) error {
		for _, message := range messages {
			if err := stream.SendMsg(message); err != nil {
				return err
			}
		}
		return end
	}
}

var errBroken = status.Error(codes.Unavailable, "the connection broke")

// refusal is an error as Ferry's services make it.
func refusal(code codes.Code, reason string) error {
	detailed, err := status.New(code, "refused").WithDetails(&errdetails.ErrorInfo{Domain: "ferry.dev", Reason: reason})
	if err != nil {
		panic(err)
	}
	return detailed.Err()
}
