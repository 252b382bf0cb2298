package bench_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server/servertest"
)

// grown returns a server with so many stacks, of which one has so many versions.
func grown(b *testing.B, newStore storage, count int) servertest.Client {
	b.Helper()
	_, server := serve(b, newStore(b), "STATEKEEP_LOG_LEVEL=error")
	server.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	post := func(path, body string) error {
		if response := server.Post(path, body); response.Status != http.StatusOK {
			return fmt.Errorf("%s: status %d: %s %w", path, response.Status, response.Body, response.Err)
		}
		return nil
	}
	var group errgroup.Group
	group.SetLimit(8)
	group.Go(func() (err error) {
		for i := 0; i < count && err == nil; i++ {
			err = post(pulumiPath+"/import", formats["pulumi"].state(1, i%2))
		}
		return err
	})
	for i := 1; i < count; i++ {
		group.Go(func() error { return post("/api/stacks/organization/other", fmt.Sprintf(`{"stackName":"s%d"}`, i)) })
	}
	require.NoError(b, group.Wait())
	server.Do(http.MethodPut, client.Root+"/rules", `{"kind":"freeze","on":"archive/*","reason":"a"}`).Is(http.StatusOK)
	return server
}

// BenchmarkScale times requests among 10,000 stacks and versions, beside the same among 10.
func BenchmarkScale(b *testing.B) {
	eachStorage(b, func(b *testing.B, newStore storage) {
		many, onePage, few := grown(b, newStore, 10_000), grown(b, newStore, 50), grown(b, newStore, 10)
		get := func(path string) func(servertest.Client) work {
			return func(server servertest.Client) work { return timed(func() { server.Get(path).Is(http.StatusOK) }) }
		}
		console := func(path string) func(servertest.Client) work {
			return func(server servertest.Client) work { return get(path)(server.SignIn(servertest.Token)) }
		}
		start := func(server servertest.Client) work {
			return func() float64 {
				var update lease
				defer func() { require.NoError(b, update.complete()) }()
				return timed(func() { update = begin(server, "dev") })()
			}
		}
		for name, request := range map[string]func(servertest.Client) work{
			"a page of 10 stacks":          get(client.Root + "/stacks?limit=10"),
			"Pulumi's list of one project": get("/api/user/stacks?project=shop"),
			"a page of 10 versions":        get(pulumiPath + "/updates?page=1&pageSize=10"),
		} {
			compare(b, name, typical(5, request(many)), typical(5, request(few)), quickPairs())
		}
		// The console draws 50 rows, so only a store of 50 tells the cost of a large store from that of a longer page.
		for name, path := range map[string]string{"the console's page of stacks": "/",
			"the console's page of versions": "/stacks/" + stack} {
			compare(b, name, typical(5, console(path)(many)), typical(5, console(path)(few)), quickPairs())
			compare(b, name+", beside 50", typical(5, console(path)(many)), typical(5, console(path)(onePage)),
				quickPairs())
		}
		for _, view := range []struct{ name, pattern, path string }{
			{"for a reader of the org", "organization/*/*", "/"}, {"for a reader of one project", "shop/*", "/"},
			{"in a search", "*", "/?q=dev"},
		} {
			page := func(server servertest.Client) work {
				token := server.Post(client.Root+"/tokens", fmt.Sprintf(`{"name":%q,"role":"reader","on":%q}`,
					uuid.NewString(), view.pattern))
				return typical(5, get(view.path)(server.SignIn(servertest.Decode[client.Token](token).Secret)))
			}
			compare(b, "the console's page of stacks "+view.name+", beside 50", page(many), page(onePage), quickPairs())
		}
		compare(b, "starting an update", start(many), start(few), quickPairs()) // last, since each adds a version
	})
}
