package kubernetes_test

import (
	"context"
	"fmt"
	"log"

	"github.com/uidgen/uidgen/assigner/kubernetes"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

// In a pod, the zero Config uses the pod's cluster, namespace and service account.
func Example() {
	workers, err := kubernetes.New(kubernetes.Config{})
	if err != nil {
		log.Fatal(err)
	}
	gen, err := uid.NewCached(context.Background(), workers, uid.CachedConfig{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }() // frees the worker ID for the next pod
	fmt.Println(gen.Next())
}

// Outside the cluster, kubectl proxy can supply the credentials, here to set the store up.
func ExampleNew_kubectlProxy() {
	workers, err := kubernetes.New(kubernetes.Config{Server: "http://127.0.0.1:8001", Namespace: "ids"})
	if err != nil {
		log.Fatal(err)
	}
	if err := workers.Init(context.Background(), lease.Setup{}); err != nil {
		log.Fatal(err)
	}
}
