package ferry_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	ferry "ferry.dev/client"
	moverv1 "ferry.dev/client/api/mover/v1"
	runtimev1 "ferry.dev/client/api/runtime/v1"
)

var accepted = reply(nil, &emptypb.Empty{})

func startMove(ctx context.Context, service *standIn, request *moverv1.MoveRequest, options ...ferry.Option) error {
	_, err := ferry.Start(ctx, moverv1.NewMoverServiceClient(service).Move, request, options...)
	return err
}

func TestAllAttemptsShareOneRequestIDAndTheNextStartGetsAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := serve(t, reply(errBroken), reply(errBroken), accepted)
		request := &moverv1.MoveRequest{Source: "old"}
		for range 2 {
			if err := startMove(t.Context(), service, request); err != nil {
				t.Fatal(err)
			}
		}
		ids := received(t, service, (*moverv1.MoveRequest).GetRequestId)
		if len(ids) != 4 || uuid.Validate(ids[0]) != nil || ids[1] != ids[0] || ids[2] != ids[0] || ids[3] == ids[0] {
			t.Errorf("request ids: %q", ids)
		}
	})
}

func TestTheCallersRequestIDIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := serve(t, reply(errBroken), accepted)
		id := uuid.NewString()
		err := startMove(t.Context(), service, &moverv1.MoveRequest{RequestId: id})
		ids := received(t, service, (*moverv1.MoveRequest).GetRequestId)
		if err != nil || !slices.Equal(ids, []string{id, id}) {
			t.Errorf("error %v, request ids %q", err, ids)
		}
	})
}

func TestEveryRequestThatStartsAnOperationGetsAnID(t *testing.T) {
	for _, request := range []proto.Message{
		&moverv1.MoveRequest{}, &moverv1.BackupRequest{}, &moverv1.RestoreRequest{}, &moverv1.RecoverRequest{},
		&moverv1.InstallProvidersRequest{}, &moverv1.UpgradeProvidersRequest{},
		&moverv1.DeleteProvidersRequest{}, &moverv1.CloneProvidersRequest{},
		&runtimev1.ProvisionRequest{}, &runtimev1.UpdateRequest{},
		&runtimev1.DeprovisionRequest{}, &runtimev1.ExpireRequest{},
	} {
		echo := func(_ context.Context, sent proto.Message, _ ...grpc.CallOption) (*proto.Message, error) {
			return &sent, nil
		}
		sent, err := ferry.Start(t.Context(), echo, request)
		if err != nil {
			t.Fatal(err)
		}
		if text := (*sent).(interface{ String() string }).String(); !strings.Contains(text, "request_id:") {
			t.Errorf("a %T was sent as %q", request, text)
		}
	}
}

func TestARequestThatCannotBeSentSafelyIsNotSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := serve(t, accepted)
		mover := moverv1.NewMoverServiceClient(service)
		_, ofResume := ferry.Start(t.Context(), mover.ResumeOperation, &moverv1.ResumeOperationRequest{})
		for want, err := range map[string]error{
			"no request_id": ofResume,
			"is nil":        startMove(t.Context(), service, nil),
			"cannot encode": startMove(t.Context(), service, &moverv1.MoveRequest{Source: "\xff"}),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		if service.calls() != 0 {
			t.Errorf("%d calls were made", service.calls())
		}
	})
}

func TestOnlyWhatMayPassIsRetried(t *testing.T) {
	for _, test := range []struct {
		code    codes.Code
		reason  string
		retried bool
	}{
		{codes.Unavailable, "", true},
		{codes.Unavailable, "SHUTTING_DOWN", true},
		{codes.Internal, "", true},
		{codes.Unknown, "", true},
		{codes.ResourceExhausted, "RATE_EXCEEDED", true},
		{codes.ResourceExhausted, "TOO_MANY_CALLS", true},
		{codes.ResourceExhausted, "TOO_MANY_BYTES", true},
		{codes.DeadlineExceeded, "REQUEST_TOO_SLOW", true},
		{codes.Internal, "INTERNAL", false},
		{codes.ResourceExhausted, "", false},
		{codes.ResourceExhausted, "REQUEST_TOO_LARGE", false},
		{codes.ResourceExhausted, "TOO_MANY_OPERATIONS", false},
		{codes.DeadlineExceeded, "DEADLINE_EXCEEDED", false},
		{codes.Aborted, "OPERATION_RUNNING", false},
		{codes.FailedPrecondition, "REQUEST_ID_REUSED", false},
		{codes.Unauthenticated, "TOKEN_REJECTED", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			first := status.Error(test.code, "from the transport")
			if test.reason != "" {
				first = refusal(test.code, test.reason)
			}
			err := startMove(t.Context(), serve(t, reply(first), accepted), &moverv1.MoveRequest{})
			if test.retried && err != nil {
				t.Errorf("%v was not retried: %v", test, err)
			}
			if !test.retried && (status.Code(err) != test.code || ferry.Reason(err) != test.reason) {
				t.Errorf("%v became %v, with the reason %q", test, err, ferry.Reason(err))
			}
		})
	}
}

func TestRetriesBackOffAndEndWithTheLastError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := serve(t, reply(refusal(codes.Unavailable, "CLUSTER_UNREACHABLE")))
		began := time.Now()
		retries := 0
		err := startMove(t.Context(), service, &moverv1.MoveRequest{}, ferry.OnRetry(func(error) { retries++ }))
		if ferry.Reason(err) != "CLUSTER_UNREACHABLE" {
			t.Errorf("got %v", err)
		}
		if took := time.Since(began); took < 2*time.Minute || took > 2*time.Minute+5*time.Second {
			t.Errorf("gave up after %v", took)
		}
		if retries != service.calls()-1 || retries < 24 || retries > 53 {
			t.Errorf("%d retries were reported, for %d calls", retries, service.calls())
		}
	})
}

func TestZeroPatienceMakesOneAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := serve(t, reply(errBroken), accepted)
		err := startMove(t.Context(), service, &moverv1.MoveRequest{}, ferry.WithPatience(0))
		if status.Code(err) != codes.Unavailable || service.calls() != 1 {
			t.Errorf("got %v after %d calls", err, service.calls())
		}
	})
}

func TestTheContextEndsAPauseAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		began := time.Now()
		err := startMove(ctx, serve(t, reply(errBroken)), &moverv1.MoveRequest{}, ferry.OnRetry(func(error) { cancel() }))
		if !errors.Is(err, context.Canceled) || time.Since(began) != 0 {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
