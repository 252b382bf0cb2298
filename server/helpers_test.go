package server_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server/servertest"
)

const (
	dev, net       = "acme/shop/dev", "acme/net/prod"
	devPath, netTF = "/api/stacks/" + dev, "/tf/" + net
	stacksAPI      = client.Root + "/stacks/"
	tfBody         = `{"version":4,"serial":1,"lineage":"l"}`
)

func createStack(c servertest.Client, name string) {
	at := strings.LastIndex(name, "/")
	c.Post("/api/stacks/"+name[:at], fmt.Sprintf(`{"stackName":%q}`, name[at+1:])).Is(http.StatusOK)
}

type update struct {
	UpdateID, Token string
	stack           string
}

func beginOn(c servertest.Client, stack string) update {
	u := servertest.Decode[update](c.Post("/api/stacks/"+stack+"/begin-update", `{"updateKind":"update"}`))
	u.stack = stack
	return u
}

func (u update) path() string { return "/api/stacks/" + u.stack + "/update/" + u.UpdateID }

func (u update) save(c servertest.Client, state string) servertest.Response {
	return c.With("Authorization", "update-token "+u.Token).Do(http.MethodPatch, u.path()+"/checkpoint", state)
}

func (u update) complete(c servertest.Client) servertest.Response {
	return c.With("Authorization", "update-token "+u.Token).Post(u.path()+"/complete", `{"status":"succeeded"}`)
}

// tfWith returns a Terraform state with that many resources.
func tfWith(serial, resources int) string {
	var instances []string
	for i := range resources {
		instances = append(instances, fmt.Sprintf(`{"index_key":%d,"attributes":{"id":"i-%[1]d"}}`, i))
	}
	return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","resources":[{"mode":"managed","type":"vm",`+
		`"name":"a","provider":"provider.p","instances":[%s]}]}`,
		serial, strings.Join(instances, ","))
}

// await fails the test if an event does not come, rather than leave that to the package's timeout.
func await[T any](t *testing.T, event <-chan T) (value T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	select {
	case value = <-event:
	case <-ctx.Done():
		t.Fatal("the awaited event did not come")
	}
	return value
}
