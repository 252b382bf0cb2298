// Command plugin is both Pulumi plugins that the tests need. Under the name pulumi-language-fake it runs a
// [fakecloud.Program], and under any other it is the provider of [fakecloud.Thing].
package main

import (
	"fmt"
	"log"
	"net"
	"os"
	"strings"
	"time"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
)

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0") //nolint:noctx // lives as long as the process
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	if strings.HasSuffix(os.Args[0], "pulumi-language-fake") {
		rpc.RegisterLanguageRuntimeServer(server, language{})
	} else {
		rpc.RegisterResourceProviderServer(server, provider{})
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	fmt.Println(port)
	go exitWithParent()
	log.Fatal(server.Serve(listener))
}

// exitWithParent is for tests that kill the CLI, which gives each plugin a process group of its own.
func exitWithParent() {
	parent := os.Getppid()
	for range time.Tick(time.Second) {
		if os.Getppid() != parent {
			os.Exit(1)
		}
	}
}
