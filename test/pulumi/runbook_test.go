package pulumi_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

// runbook holds the shell blocks of docs/recovery.md that have not been run yet, by heading.
type runbook map[string]string

func readRunbook(t *testing.T) runbook {
	t.Helper()
	text, err := os.ReadFile("../../docs/recovery.md")
	require.NoError(t, err)
	book := runbook{}
	for section := range strings.SplitSeq(string(text), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
			book[heading] += block[1]
		}
	}
	return book
}

func (r runbook) run(p *pulumitest.Project, heading string) string {
	p.T.Helper()
	require.Contains(p.T, r, heading)
	defer delete(r, heading)
	return p.Beside("/bin/sh").Run("-ec", r[heading])
}

func TestTheRunbook(t *testing.T) {
	t.Parallel()
	const prod, things = "organization/shop/prod", 3
	book, s := readRunbook(t), servertest.New(t, services.MainStore(t))
	p := pulumitest.NewProject(t, s.URL, "PULUMI_BACKEND_URL=")
	p.Run("login", s.URL)
	p.Env = append(p.Env, "PULUMI_ACCESS_TOKEN=") // from here on, the login is all that there is
	p.Run("stack", "init", "prod")
	program, wrong := fakecloud.Things(things), p.InAnotherAccount()
	program.Resources[0].Name = "orders-db"
	p.Up(fakecloud.Program{})
	p.Up(program)

	wrong.Run("refresh", "--skip-preview")
	book.run(p, "Freeze the stack")
	require.Regexp(t, `\n3 +refresh +admin .* removed .*orders-db`, book.run(p, "Find the last good version"))
	book.run(p, "Roll back")
	book.run(p, "Check and unfreeze")
	requireUnharmed(p, wrong, things)

	wrong.Run("refresh", "--skip-preview")
	book.run(p, "With Pulumi alone")
	requireUnharmed(p, wrong, things)

	wrong.Run("refresh", "--skip-preview")
	statekeep(p).Run("accept", prod)
	later := fakecloud.Resource{Name: "later"}
	p.Up(fakecloud.Program{Resources: []fakecloud.Resource{later}})
	statekeep(p).Run("freeze", prod, "--reason", "as the runbook says")
	book.run(p, "If there was work since")
	require.Equal(t, p.Cloud.IDs(), p.State().IDs())

	p.Run("stack", "rm", "--force", "--preserve-config")
	book.run(p, "If the stack was deleted")
	require.True(t, s.History(prod).Stack.Protected)

	p.Cloud.Remove("orders-db", "r1", "r2", "later")
	p.Run("refresh", "--stack", "prod", "--skip-preview")
	statekeep(p).Run("freeze", prod, "--reason", "as the runbook says")
	book.run(p, "If the resources are really gone")
	require.Len(t, p.Cloud.IDs(), 1)

	p.Env = append(p.Env, "PATH="+filepath.Dir(tools.Terraform.Require(t))+":"+os.Getenv("PATH"),
		"TF_HTTP_USERNAME=admin", "TF_HTTP_PASSWORD="+servertest.Token)
	for _, setting := range []string{"ADDRESS", "LOCK_ADDRESS", "UNLOCK_ADDRESS"} {
		p.Env = append(p.Env, "TF_HTTP_"+setting+"="+s.URL+"/tf/organization/network/prod")
	}
	p.WriteFile("main.tf", "terraform {\n backend \"http\" {}\n}\nresource \"terraform_data\" \"a\" { count = 2 }")
	p.Beside("/bin/sh").Run("-ec", "terraform init; terraform apply -auto-approve; terraform state rm terraform_data.a")
	require.Contains(t, book.run(p, "Terraform and OpenTofu"), "2 added")
	s.WithPassword(servertest.Token).Do("LOCK", "/tf/organization/network/prod", `{"ID":"1"}`).Is(http.StatusOK)

	require.Empty(t, book, "every block has been run")
}
