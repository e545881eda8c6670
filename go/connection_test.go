package ferry_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	ferry "ferry.dev/client"
	moverv1 "ferry.dev/client/api/mover/v1"
)

// serveTLS is serve with TLS, for a client that sends the token in a file.
func serveTLS(t *testing.T, tokenFile string, answers ...answer) *standIn {
	t.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{DNSNames: []string{"stand-in"}, NotAfter: time.Now().Add(time.Hour)}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	identity := grpc.Creds(credentials.NewServerTLSFromCert(&tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key}))
	trust := grpc.WithTransportCredentials(credentials.NewClientTLSFromCert(roots, ""))
	return serveWith(t, []grpc.ServerOption{identity}, []grpc.DialOption{trust, ferry.WithTokenFile(tokenFile)}, answers...)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestARetrySendsTheRotatedToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "token")
		write(t, path, "\ufefffirst\r\n")
		var sent []string
		noting := func(then answer) answer {
			return func(stream grpc.ServerStream) error {
				sent = append(sent, metadata.ValueFromIncomingContext(stream.Context(), "authorization")...)
				return then(stream)
			}
		}
		service := serveTLS(t, path, noting(reply(errBroken)), noting(accepted))
		err := startMove(t.Context(), service, &moverv1.MoveRequest{}, ferry.OnRetry(func(error) { write(t, path, "second") }))
		if err != nil || !slices.Equal(sent, []string{"Bearer first", "Bearer second"}) {
			t.Errorf("error %v, tokens %q", err, sent)
		}
	})
}

func TestABadTokenFileIsNamedAndNeverQuoted(t *testing.T) {
	directory := t.TempDir()
	write(t, filepath.Join(directory, "empty"), "\n")
	write(t, filepath.Join(directory, "two-lines"), "hunter2\nhunter2\n")
	for _, name := range []string{"missing", "empty", "two-lines"} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(directory, name)
			err := startMove(t.Context(), serveTLS(t, path, accepted), &moverv1.MoveRequest{})
			if status.Code(err) != codes.Unauthenticated {
				t.Fatalf("%s: got %v", name, err)
			}
			if !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestATokenNeedsTLS(t *testing.T) {
	plain := grpc.WithTransportCredentials(insecure.NewCredentials())
	_, err := ferry.NewClient("passthrough:///stand-in", plain, ferry.WithTokenFile("token"))
	if err == nil || !strings.Contains(err.Error(), "transport level security") {
		t.Errorf("got %v", err)
	}
}
