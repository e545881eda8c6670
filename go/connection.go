package ferry

import (
	"context"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

// The summary of a move of 50,000 objects exceeds gRPC's default of 4 MiB.
const maxReplyBytes = 64 << 20

// NewClient is [grpc.NewClient] with defaults that suit Ferry: it accepts replies of 64 MiB, notices within 20 seconds
// that a service has gone silent, and soon connects again. The options must include transport credentials, and
// override these defaults.
func NewClient(target string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	// By default gRPC waits up to 2 minutes between attempts to connect, which would use up all the patience.
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = longestPause
	defaults := []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 10 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}),
	}
	return grpc.NewClient(target, append(defaults, options...)...)
}

// WithTokenFile sends the Kubernetes token in a file with each call. The file is read each time, so the kubelet may
// rotate it. A connection without TLS is refused.
func WithTokenFile(path string) grpc.DialOption {
	return grpc.WithPerRPCCredentials(tokenFile(path))
}

type tokenFile string

var _ credentials.PerRPCCredentials = tokenFile("")

func (path tokenFile) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	content, err := os.ReadFile(string(path))
	if err != nil {
		return nil, status.Errorf(codes.Unauthenticated, "cannot read the token: %v", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, status.Errorf(codes.Unauthenticated, "%s must hold one token and nothing else", path)
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

func (tokenFile) RequireTransportSecurity() bool {
	return true
}
