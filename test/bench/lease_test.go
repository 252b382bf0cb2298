package bench_test

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/statekeep/statekeep/server/servertest"
)

// creation is the journal's two entries for one resource of 3 KB.
func creation(number int) string {
	resource := fmt.Sprintf(formats["pulumi"].resource, number, properties(number))
	return fmt.Sprintf(
		`{"version":2,"kind":0,"sequenceID":%d,"operationID":%d,"operation":{"type":"creating","resource":%s}},`+
			`{"version":2,"kind":1,"sequenceID":%d,"operationID":%[2]d,"state":%[3]s}`, 2*number+1, number+1, resource,
		2*number+2)
}

// creations is a journal that creates so many resources.
func creations(resources, inBatch int) (batches [][]byte) {
	for first := 0; first < resources; first += inBatch {
		entries := make([]string, min(inBatch, resources-first))
		for i := range entries {
			entries[i] = creation(first + i)
		}
		batches = append(batches, []byte(`{"entries":[`+strings.Join(entries, ",")+`]}`))
	}
	return batches
}

func gzippedCreations(resources int) (batches []string) {
	for _, batch := range creations(resources, 64) {
		batches = append(batches, servertest.Gzip(string(batch)))
	}
	return batches
}

// A lease is an update that has begun on a new stack.
type lease struct {
	servertest.Client
	path string
}

func begin(server servertest.Client, stack string) lease {
	path := "/api/stacks/organization/shop/" + stack
	begun := servertest.Decode[struct{ UpdateID, Token string }](server.Post(path+"/begin-update",
		`{"updateKind":"update","journalVersion":2}`))
	return lease{server.With("Authorization", "update-token "+begun.Token), path + "/update/" + begun.UpdateID}
}

func beginOnNew(server servertest.Client, stack string) lease {
	server.Post("/api/stacks/organization/shop", `{"stackName":"`+stack+`"}`).Is(http.StatusOK)
	l := begin(server, stack)
	l.Client = l.With("Content-Encoding", "gzip")
	return l
}

func (l lease) save(batches ...string) error {
	for _, batch := range batches {
		if err := noContent(l.Do(http.MethodPatch, l.path+"/journalentries", batch)); err != nil {
			return err
		}
	}
	return nil
}

func (l lease) complete() error {
	return noContent(l.With("Content-Encoding", "identity").Post(l.path+"/complete", `{"status":"succeeded"}`))
}

func noContent(response servertest.Response) error {
	if response.Status != http.StatusNoContent {
		return fmt.Errorf("status %d: %s %w", response.Status, response.Body, response.Err)
	}
	return nil
}
