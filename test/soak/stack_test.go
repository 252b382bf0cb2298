package soak_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server/servertest"
)

// Each unanswered request doubles the orders that the checker may have to try, so a stack is used only for so long.
const mostOperations, mostUnknown = 150, 4

// A stack records what its clients asked, and what they were told.
type stack struct {
	name   string
	pulumi bool
	// token is set if this is the history of a token, and not of a stack.
	token string

	mutex   sync.Mutex
	history []porcupine.Operation
	unknown int
	// latest is the newest update that has begun, for others to cancel.
	latest update
}

type update struct{ holder, path, lease string }

func (s *stack) api() string { return client.Root + "/stacks/organization/soak/" + s.name }

func (s *stack) address() string {
	if s.pulumi {
		return "/api/stacks/organization/soak/" + s.name
	}
	return "/tf/organization/soak/" + s.name
}

func (s *stack) isUsedUp() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.history) >= mostOperations || s.unknown >= mostUnknown
}

var epoch = time.Now()

// record sends a request, and notes it unless it is known to have done nothing and seen nothing.
func (s *stack) record(by int, r request, send func() (_ servertest.Response, seen string)) result {
	operation := porcupine.Operation{ClientId: by, Input: r, Call: int64(time.Since(epoch))}
	response, seen := send()
	got := answer{Result: resultOf(response), Seen: seen}
	if response.Status == http.StatusServiceUnavailable {
		got.Excuse = response.Body
	}
	operation.Return = int64(time.Since(epoch))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if got.Result == unknown {
		if (r.Verb == read && got.Excuse == "") || errors.Is(response.Err, syscall.ECONNREFUSED) {
			return unknown
		}
		operation.Return, s.unknown = math.MaxInt64, s.unknown+1
	}
	operation.Output = got
	s.history = append(s.history, operation)
	if r.Verb == begin && got.Excuse != "" { // the server ends an update whose start it could not confirm
		operation.Input = request{Verb: cancel, Holder: r.Holder}
		s.history = append(s.history, operation)
	}
	return got.Result
}

// resultOf takes for unknown only what an outage explains. The model has to account for any other error.
func resultOf(r servertest.Response) result {
	switch {
	case r.Err != nil || r.Status == http.StatusServiceUnavailable:
		return unknown
	case r.Status < http.StatusMultipleChoices:
		return done
	case r.Status == http.StatusConflict, r.Status == http.StatusForbidden:
		return refused
	case r.Status == http.StatusBadRequest && strings.Contains(r.Body, "last checkpoint was not saved"):
		return failed
	}
	return result(fmt.Sprintf("%s %d: %s", surprise, r.Status, r.Body))
}

const surprise = "unexpected"

// padding does not compress, so that states are large enough to be stored as deltas.
func padding(seed string, size int) string {
	var key [32]byte
	copy(key[:], seed)
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8(key).Read(noise)
	return hex.EncodeToString(noise)
}

func terraformState(mark string) string {
	return fmt.Sprintf(`{"version":4,"serial":1,"lineage":"l","outputs":{`+
		`"mark":{"value":%q,"type":"string"},"padding":{"value":%q,"type":"string"}}}`,
		mark, padding("", 6000))
}

func resourceOf(mark string) string {
	return fmt.Sprintf(`{"urn":"urn:pulumi:dev::soak::t::%s","type":"t","custom":true,"id":%[1]q,"outputs":{"padding":%q}}`, mark, padding(mark, 600))
}

func journalOf(mark string, sequence int) string {
	return fmt.Sprintf(`{"entries":[{"version":2,"kind":1,"sequenceID":%d,"operationID":%[1]d,"state":%s}]}`,
		sequence, resourceOf(mark))
}

func checkpointOf(content string) string {
	var resources []string
	for mark := range strings.FieldsSeq(content) {
		resources = append(resources, resourceOf(mark))
	}
	return `{"version":3,"deployment":{"resources":[` + strings.Join(resources, ",") + `]}}`
}

// contentIn reads a state of either tool.
func contentIn(state string) string {
	var parsed struct {
		Outputs    struct{ Mark struct{ Value string } }
		Deployment struct{ Resources []struct{ ID string } }
	}
	if err := json.Unmarshal([]byte(state), &parsed); err != nil {
		return "unreadable: " + err.Error()
	}
	marks := strings.Fields(parsed.Outputs.Mark.Value)
	for _, resource := range parsed.Deployment.Resources {
		marks = append(marks, resource.ID)
	}
	return contentOf(marks...)
}
