// Package exporttest fills a server with histories, takes a picture of them that holds on any server, and crashes the
// jobs that copy them.
package exporttest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/internal/passphrase"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server/servertest"
)

// The stacks that [Populate] makes. Old is deleted.
const (
	Dev = "organization/shop/dev"
	Old = "organization/shop/old"
	Net = "acme/net/prod"
)

// Bulk hardly compresses, so that a state with it is worth a delta.
func Bulk() string {
	noise := make([]byte, 6000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return base64.StdEncoding.EncodeToString(noise)
}

// TerraformState returns a state with one resource.
func TerraformState(serial int) string {
	return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","resources":[{"mode":"managed","type":"t","name":"n",`+
		`"provider":"provider.t",`+
		`"instances":[{"attributes":{"id":"id-%[1]d","big":9223372036854775807,"bulk":%q}}]}]}`, serial, Bulk())
}

// Apply writes a Terraform state.
func Apply(c servertest.Client, stack string, serial int) servertest.Response {
	return c.WithPassword(servertest.Token).Post("/tf/"+stack, TerraformState(serial))
}

// Encrypt returns a secret of a Pulumi stack.
func Encrypt(c servertest.Client, stack, plain string) string {
	answer := c.Post("/api/stacks/"+stack+"/encrypt",
		`{"plaintext":"`+base64.StdEncoding.EncodeToString([]byte(plain))+`"}`).Is(http.StatusOK)
	return servertest.Decode[struct{ Ciphertext string }](answer).Ciphertext
}

// An Update is a running one.
type Update struct {
	client servertest.Client
	path   string
}

// Begin starts an update of a stack in the project shop, which saves a resource with the given ID and a secret.
func Begin(c servertest.Client, stack, id string) Update {
	parts, object := strings.Split(stack, "/"), rawjson.Encode(`{"a":[{"secure":"`+Encrypt(c, stack, "nested")+`"}]}`)
	started := servertest.Decode[struct{ UpdateID, Token string }](c.Post("/api/stacks/"+stack+"/begin-update",
		fmt.Sprintf(
			`{"updateKind":"update","journalVersion":2,"tags":{"team":"core"},"program":{"metadata":{"message":"deploy %s","environment":{"git.head":"abc"}},
		"config":{"shop:plain":{"string":"p"},"shop:password":{"string":%q,"secret":true},"shop:object":{"string":%s,"secret":true,"object":true}}}}`,
			id, Encrypt(c, stack, "config-"+id), object)).Is(http.StatusOK))
	u := Update{c.With("Authorization", "update-token "+started.Token),
		"/api/stacks/" + stack + "/update/" + started.UpdateID}
	u.client.Do(http.MethodPatch, u.path+"/journalentries", fmt.Sprintf(`{"entries":[
		{"version":1,"kind":6,"sequenceID":1,"operationID":0,"secretsProvider":{"type":"service","state":{"url":%q,"owner":%q,"project":%q,"stack":%q}}},
		{"version":1,"kind":1,"sequenceID":2,"operationID":1,"state":{"urn":"urn:pulumi:%[4]s::%[3]s::t::%[5]s","type":"t","custom":true,"id":%[5]q,
		"outputs":{"bulk":%[6]q,"p":{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","ciphertext":%[7]q}}}}]}`,
		c.URL, parts[0], parts[1], parts[2], id, Bulk(), Encrypt(c, stack, `"hush-`+id+`"`))).Is(http.StatusNoContent)
	u.client.Post(u.path+"/events/batch",
		`{"events":[{"sequence":0,"summaryEvent":{"resourceChanges":{"create":1}}}]}`).Is(http.StatusNoContent)
	return u
}

// Complete ends the update.
func (u Update) Complete() servertest.Response {
	return u.client.Post(u.path+"/complete", `{"status":"succeeded"}`)
}

// Populate makes Dev with three versions, the last a rename, and Net with three and a refused write, and Old.
func Populate(c servertest.Client) {
	for _, stack := range []string{"first", "old"} {
		c.Post("/api/stacks/organization/shop", `{"stackName":"`+stack+`"}`).Is(http.StatusOK)
		Begin(c, "organization/shop/"+stack, "a").Complete().Is(http.StatusNoContent)
	}
	Begin(c, "organization/shop/first", "b").Complete().Is(http.StatusNoContent)
	c.Post("/api/stacks/organization/shop/first/rename", `{"newName":"dev"}`).Is(http.StatusNoContent)
	c.Do(http.MethodDelete, "/api/stacks/"+Old+"?force=true", "").Is(http.StatusNoContent)
	for serial := 1; serial <= 3; serial++ {
		Apply(c, Net, serial).Is(http.StatusOK)
	}
	Apply(c, Net+"?ID=lost", 9).Is(http.StatusConflict)
}

var ciphertext = regexp.MustCompile(`AQAAAA[A-Za-z0-9+/]{40,}=*`)

// Picture returns all that a client can read of the stacks' versions, with secrets decrypted and without what may
// differ from one server to the next: URLs, IDs, sizes and fractions of seconds.
func Picture(t testing.TB, c servertest.Client, stacks ...string) (lines []string) {
	t.Helper()
	for _, stack := range stacks {
		add := func(text string) {
			text = strings.NewReplacer(c.URL, "URL", Bulk(), "BULK").Replace(text)
			lines = append(lines, ciphertext.ReplaceAllStringFunc(text, func(sealed string) string {
				return c.Post("/api/stacks/"+stack+"/decrypt", `{"ciphertext":"`+sealed+`"}`).Is(http.StatusOK).Body
			}))
		}
		history := c.History(stack)
		require.NotEmpty(t, history.Versions)
		add(fmt.Sprint(history.Stack.Tags))
		for _, v := range history.Versions {
			serial := cmp.Or(v.Terraform, &client.TerraformWrite{}).Serial
			add(fmt.Sprintln(v.Number, v.Kind, v.Result, v.Author, v.StartedAt.Unix(), v.EndedAt.Unix(), v.Resources,
				v.Message, v.Commit, v.Changes, serial))
			add(c.Get(fmt.Sprintf("%s/stacks/%s/state?version=%d",
				client.Root, stack, v.Number)).Is(http.StatusOK).Body)
		}
		for _, v := range history.Refused {
			add(c.Get(client.Root + "/stacks/" + stack + "/state?refused=" + v.ID).Is(http.StatusOK).Body)
		}
		if history.Stack.Tool == "pulumi" {
			updates := servertest.Decode[struct {
				Updates []struct{ Config json.RawMessage }
			}](c.Get("/api/stacks/" + stack + "/updates").Is(http.StatusOK))
			add(fmt.Sprintf("%s", updates))
		}
	}
	return lines
}

// StatesOf returns the states in a stack's history, up to the first entry that cannot be read.
func StatesOf(t *testing.T, source stream.Stack) (found [][]byte) {
	t.Helper()
	h, err := source.Open(t.Context())
	if err != nil {
		return nil
	}
	for i := range h.Index {
		entry, err := h.Read(t.Context(), i)
		if err != nil {
			break
		}
		if entry.State != nil {
			found = append(found, entry.State)
		}
	}
	return found
}

// DecryptWithPassphrase opens a secret as Pulumi's passphrase provider would.
func DecryptWithPassphrase(t *testing.T, secret, salt, encrypted string) string {
	t.Helper()
	key, err := passphrase.Open(secret, salt)
	require.NoError(t, err)
	plain, opens := key.Decrypt(encrypted)
	require.True(t, opens)
	return string(plain)
}
