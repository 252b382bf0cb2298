package pulumi_test

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/statekeep/statekeep/server/servertest"
)

const (
	project = "/api/stacks/organization/shop"
	dev     = project + "/dev"
	devName = "organization/shop/dev"
	devAPI  = "/api/statekeep/v1/stacks/" + devName
	// conflict is what the Automation API looks for.
	conflict = "Conflict: Another update is currently in progress."
)

func createStack(s *servertest.Server, name string) {
	s.Post(project, fmt.Sprintf(`{"stackName":%q}`, name)).Is(http.StatusOK)
}

func resource(name string) string {
	return fmt.Sprintf(`{"urn":"urn:pulumi:dev::shop::t:m:T::%s","custom":true,"id":%[1]q,"type":"t:m:T"}`, name)
}

func stateOf(names ...string) string {
	resources := make([]string, len(names))
	for i, name := range names {
		resources[i] = resource(name)
	}
	return `{"version":3,"deployment":{"resources":[` + strings.Join(resources, ",") + `]}}`
}

// beginning is the entry with which the create of operation op starts.
func beginning(op int, name string) string {
	return fmt.Sprintf(`{"version":1,"kind":0,"sequenceID":%d,"operationID":%d,"operation":{"type":"creating","resource":%s}}`, 2*op-1, op, resource(name))
}

// creating is both entries of a create.
func creating(op int, name string) string {
	return beginning(op, name) + fmt.Sprintf(`,{"version":1,"kind":1,"sequenceID":%d,"operationID":%d,"state":%s}`,
		2*op, op, resource(name))
}

// contents is a state's resources by ID, each pending operation's with a "?" in front.
func contents(response servertest.Response) []string {
	type identified struct{ ID string }
	state := servertest.Decode[struct {
		Deployment struct {
			Resources []identified
			Pending   []struct{ Resource identified } `json:"pending_operations"`
		}
	}](response)
	ids := []string{}
	for _, r := range state.Deployment.Resources {
		ids = append(ids, r.ID)
	}
	for _, op := range state.Deployment.Pending {
		ids = append(ids, "?"+op.Resource.ID)
	}
	return ids
}

// update is a started update, with a client that sends its lease.
type update struct {
	servertest.Client `json:"-"`

	UpdateID, Token         string
	Version, JournalVersion int
}

func beginRequest(journalVersion int, dryRun bool) string {
	return fmt.Sprintf(`{"updateKind":"update","journalVersion":%d,"program":{"options":{"dryRun":%t}}}`,
		journalVersion, dryRun)
}

func beginWith(s *servertest.Server, request string) update {
	u := servertest.Decode[update](s.Post(dev+"/begin-update", request))
	return u.on(s)
}

func begin(s *servertest.Server) update { return beginWith(s, beginRequest(2, false)) }

func (u update) on(s *servertest.Server) update {
	u.Client = s.With("Authorization", "update-token "+u.Token)
	return u
}

func (u update) path() string { return dev + "/update/" + u.UpdateID }

func (u update) journal(entries ...string) servertest.Response {
	return u.Do(http.MethodPatch, u.path()+"/journalentries", `{"entries":[`+strings.Join(entries, ",")+`]}`)
}

func (u update) checkpoint(state string) servertest.Response {
	return u.Do(http.MethodPatch, u.path()+"/checkpoint", state)
}

func (u update) events(events string) servertest.Response {
	return u.Post(u.path()+"/events/batch", `{"events":[`+events+`]}`)
}

func (u update) renew() servertest.Response {
	return u.Post(u.path()+"/renew_lease", `{"duration":300}`)
}

func (u update) complete() servertest.Response {
	return u.Post(u.path()+"/complete", `{"status":"succeeded"}`)
}

// A mode is one of the two ways in which an update saves "a" as created and "b" as being created.
type mode struct {
	name           string
	journalVersion int
	save           func(update) servertest.Response
}

var modes = []mode{
	{"journal", 2, func(u update) servertest.Response { return u.journal(creating(1, "a"), beginning(2, "b")) }},
	{"checkpoints", 0, func(u update) servertest.Response {
		return u.checkpoint(`{"isInvalid":false,"version":3,"deployment":{"resources":[` + resource("a") +
			`],"pending_operations":[{"type":"creating","resource":` + resource("b") + `}]}}`)
	}},
}

var savedByMode = []string{"a", "?b"}

func (m mode) beginAndSave(s *servertest.Server) update {
	createStack(s, "dev")
	u := beginWith(s, beginRequest(m.journalVersion, false))
	m.save(u).Is(http.StatusNoContent)
	return u
}
