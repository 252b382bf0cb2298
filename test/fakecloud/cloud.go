// Package fakecloud is a cloud for the real Pulumi CLI to deploy to. It lives in the test's process, so a test knows
// what was really created, and can hold or fail a create without sleeping.
package fakecloud

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// URLVariable tells the provider plugin where the cloud is.
const URLVariable = "FAKE_CLOUD_URL"

// A Thing is a resource in the cloud. It is the request and the answer of each call; an answer without an ID is "not
// found".
type Thing struct{ ID, Name, Value string }

// Cloud holds things.
type Cloud struct {
	URL string

	mutex   sync.Mutex
	things  map[string]Thing
	creates int
	failing string
	holds   map[string]*Hold
}

// New starts an empty cloud.
func New(t testing.TB) *Cloud {
	t.Helper()
	c := &Cloud{things: map[string]Thing{}, holds: map[string]*Hold{}}
	server := httptest.NewServer(http.HandlerFunc(c.serve))
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

// A Hold keeps one create in flight.
type Hold struct {
	// Reached is closed when the create arrives.
	Reached  chan struct{}
	released chan struct{}
}

// Release lets the create go on.
func (h *Hold) Release() { close(h.released) }

// Hold stops the next create of the named thing. If its caller dies meanwhile, nothing is created.
func (c *Cloud) Hold(name string) *Hold {
	defer c.lock()()
	c.holds[name] = &Hold{make(chan struct{}), make(chan struct{})}
	return c.holds[name]
}

// FailCreate makes creates of the named thing fail, and of no other.
func (c *Cloud) FailCreate(name string) {
	defer c.lock()()
	c.failing = name
}

// Put adds a thing behind Pulumi's back.
func (c *Cloud) Put(thing Thing) {
	defer c.lock()()
	c.things[thing.ID] = thing
}

// Remove deletes the named things behind Pulumi's back.
func (c *Cloud) Remove(names ...string) {
	defer c.lock()()
	maps.DeleteFunc(c.things, func(_ string, thing Thing) bool { return slices.Contains(names, thing.Name) })
}

// IDs returns the IDs of all that exists, sorted.
func (c *Cloud) IDs() []string {
	defer c.lock()()
	return slices.Sorted(maps.Keys(c.things))
}

// Creates returns how many things have ever been created.
func (c *Cloud) Creates() int {
	defer c.lock()()
	return c.creates
}

func (c *Cloud) lock() (unlock func()) {
	c.mutex.Lock()
	return c.mutex.Unlock
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	var thing Thing
	if err := json.NewDecoder(r.Body).Decode(&thing); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if r.URL.Path == "/create" && !c.pass(r, thing.Name) {
		http.Error(w, "out of quota", http.StatusForbidden)
		return
	}
	defer c.lock()()
	switch r.URL.Path {
	case "/create":
		c.creates++
		thing.ID = fmt.Sprintf("%s-%d", thing.Name, c.creates)
		c.things[thing.ID] = thing
	case "/update":
		c.things[thing.ID] = thing
	case "/delete":
		delete(c.things, thing.ID)
	}
	_ = json.NewEncoder(w).Encode(c.things[thing.ID])
}

func (c *Cloud) pass(r *http.Request, name string) bool {
	unlock := c.lock()
	hold, fails := c.holds[name], c.failing == name
	delete(c.holds, name)
	unlock()
	if hold != nil {
		close(hold.Reached)
		select {
		case <-hold.released:
		case <-r.Context().Done():
			return false
		}
	}
	return !fails
}
