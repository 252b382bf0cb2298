// Command null is a Pulumi backend that acknowledges at once and keeps journals in memory, so its time is the limit
// that the CLI itself sets. It has one stack, and leaves folding to whoever runs it: GET /journal takes the batches as
// they were sent, and PUT /state sets the state. GET /cpu gives the seconds of processor time that it has used.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path"
	"sync"
	"syscall"
	"time"
)

func main() {
	server := &http.Server{Addr: os.Args[1], Handler: &backend{state: []byte(`{"version":3,"deployment":{}}`)},
		ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

type backend struct {
	mutex   sync.Mutex
	state   []byte
	batches [][]byte
}

func (n *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const stack = `{"orgName":"organization","projectName":"shop","stackName":"dev"}`
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch path.Base(r.URL.Path) {
	case "capabilities":
		fmt.Fprint(w, `{"capabilities":[{"capability":"batch-encrypt"},{"capability":"begin-update","version":1}]}`)
	case "user", "default":
		fmt.Fprint(w, `{"githubLogin":"organization"}`)
	case "dev":
		fmt.Fprint(w, stack)
	case "export":
		_, _ = w.Write(n.state)
	case "encrypt":
		fmt.Fprint(w, `{"ciphertext":"AAAA"}`)
	case "begin-update", "renew_lease":
		fmt.Fprintf(w, `{"updateID":"u","token":"t","journalVersion":2,"stack":%s,"deployment":%s}`, stack, n.state)
	case "journalentries":
		n.batches = append(n.batches, body)
	case "journal":
		for _, batch := range n.batches {
			_, _ = w.Write(batch)
		}
		n.batches = nil
	case "cpu":
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for other arguments
		fmt.Fprint(w, time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds())
	case "state":
		n.state = body
	default:
		fmt.Fprint(w, "{}")
	}
}
