// Move asks a deployed mover to move a namespace, and prints each event once, even if the connection breaks.
//
//	move -server ferry-mover.example:7403 -ca-file ca.crt -token-file token -label team=edge old new fleet
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	ferry "ferry.dev/client"
	discoveryv1 "ferry.dev/client/api/discovery/v1"
	moverv1 "ferry.dev/client/api/mover/v1"
)

func main() {
	log.SetFlags(0)
	request := &moverv1.MoveRequest{Labels: map[string]string{}}
	server := flag.String("server", "", "the mover's `HOST:PORT`")
	caFile := flag.String("ca-file", "", "use TLS, and trust the authority in this `file`")
	tokenFile := flag.String("token-file", "", "a `file` with a Kubernetes token for Ferry's audience")
	flag.StringVar(&request.RequestId, "request-id", "", "a `UUID`; repeat one to follow that move again")
	flag.BoolVar(&request.ValidateOnly, "dry-run", false, "check and plan, and write nothing")
	flag.Func("label", "a label for the operation, as `KEY=VALUE`; repeatable", func(label string) error {
		key, value, ok := strings.Cut(label, "=")
		if !ok {
			return errors.New("write it as KEY=VALUE")
		}
		request.Labels[key] = value
		return nil
	})
	flag.Usage = func() {
		log.Print("usage: move -server HOST:PORT [flags] SOURCE TARGET NAMESPACE")
		flag.PrintDefaults()
	}
	flag.Parse()
	if *server == "" || flag.NArg() != 3 {
		flag.Usage()
		os.Exit(2)
	}
	request.Source = flag.Arg(0)
	request.Target = flag.Arg(1)
	request.Selection = &discoveryv1.Selection{Namespaces: []string{flag.Arg(2)}}

	connection, err := connect(*server, *caFile, *tokenFile)
	if err != nil {
		log.Fatal(err)
	}
	defer connection.Close()
	if err := move(context.Background(), moverv1.NewMoverServiceClient(connection), request); err != nil {
		if reason := ferry.Reason(err); reason != "" {
			log.Printf("reason: %s", reason)
		}
		log.Fatal(err)
	}
}

func connect(server, caFile, tokenFile string) (*grpc.ClientConn, error) {
	// A mover on loopback speaks plain text.
	transport := insecure.NewCredentials()
	if caFile != "" {
		var err error
		transport, err = credentials.NewClientTLSFromFile(caFile, "")
		if err != nil {
			return nil, fmt.Errorf("-ca-file: %w", err)
		}
	}
	options := []grpc.DialOption{grpc.WithTransportCredentials(transport)}
	if tokenFile != "" {
		options = append(options, ferry.WithTokenFile(tokenFile))
	}
	return ferry.NewClient(server, options...)
}

func move(ctx context.Context, mover moverv1.MoverServiceClient, request *moverv1.MoveRequest) error {
	logRetries := ferry.OnRetry(func(err error) { log.Printf("trying again after: %v", err) })
	started, err := ferry.Start(ctx, mover.Move, request, logRetries)
	if err != nil {
		return err
	}
	id := started.GetOperation().GetId()
	log.Printf("operation %s", id)

	operation, err := ferry.Follow(ctx, mover, id, printEvent, logRetries)
	if err != nil {
		return err
	}
	log.Printf("objects: %d, Clusters: %d", operation.GetSummary().GetObjects(), operation.GetSummary().GetClusters())
	return nil
}

func printEvent(response *moverv1.WatchOperationResponse) {
	sequence := response.GetSequence()
	switch event := response.GetEvent().(type) {
	case *moverv1.WatchOperationResponse_Object:
		object := event.Object.GetObject()
		fmt.Println(sequence, event.Object.GetOutcome(), object.GetKind(), object.GetName())
	case *moverv1.WatchOperationResponse_Finding:
		fmt.Println(sequence, event.Finding.GetSeverity(), event.Finding.GetReason(), event.Finding.GetMessage())
	case *moverv1.WatchOperationResponse_Waiting:
		fmt.Println(sequence, "waiting:", event.Waiting)
	case *moverv1.WatchOperationResponse_Ended:
		fmt.Println(sequence, "ended:", event.Ended.GetState())
	default:
		fmt.Println(sequence, response.GetProgress().GetPhase())
	}
}
