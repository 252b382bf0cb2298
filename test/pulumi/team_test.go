package pulumi_test

import (
	"encoding/csv"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/identity/identitytest"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
)

// as returns the project for someone else. Without a token, they have yet to log in.
func as(p *pulumitest.Project, token string) *pulumitest.Project {
	other := *p
	other.Env = append(slices.Clone(p.Env), "PULUMI_ACCESS_TOKEN="+token, "PULUMI_HOME="+p.T.TempDir(),
		"PULUMI_STACK=dev")
	return &other
}

func withASecret(p *pulumitest.Project) fakecloud.Program {
	p.Run("config", "set", "--secret", "password", "hunter2")
	return fakecloud.Program{SecretConfig: "password",
		Resources: []fakecloud.Resource{{Name: "db", Value: "inner", Secret: true}}}
}

func TestWhatEachRoleCanDoWithTheCLI(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		p.Up(withASecret(p))
		with := func(role auth.Role) *pulumitest.Project { return as(p, s.NewToken(string(role), role, "shop/*")) }
		reader, planner, writer := with(auth.Reader), with(auth.Planner), with(auth.Writer)

		viewer := with(auth.Viewer)
		require.Contains(t, viewer.Run("stack", "history"), "succeeded")
		require.Contains(t, viewer.Fail("stack", "export"), "that takes the role reader")

		require.NotContains(t, reader.Run("stack", "export")+reader.Run("stack", "history"), "hunter2")
		require.Contains(t, reader.Fail("stack", "export", "--show-secrets"), "that takes the role planner")
		require.Contains(t, reader.Fail("preview"), "that takes the role planner")

		planner.Run("preview", "--expect-no-changes")
		require.Equal(t, "hunter2\n", planner.Run("config", "get", "password"))
		require.Contains(t, planner.Fail("up", "--skip-preview"),
			"token:planner may not do update.start on "+devName+": that takes the role writer")
		require.Contains(t, planner.Fail("stack", "tag", "set", "a", "b"), "role writer")

		require.Contains(t, writer.Fail("stack", "rm", "--yes", "--force"), "role maintainer")
		with(auth.Maintainer).Run("stack", "rm", "--yes", "--force")
	})
}

func TestAReferenceGetsItsSecretOrFailsAndNeverAnEmptyObject(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		p.Up(withASecret(p))
		app := pulumitest.NewProject(t, s.URL, "PULUMI_ACCESS_TOKEN="+s.NewToken("app", auth.Writer, "shop/app"))
		app.Run("stack", "init", "app")
		app.Declare(fakecloud.Program{Reference: devName})
		require.Contains(t, app.Fail("up", "--skip-preview"), "may not do stack.find")
		s.Grant("token:app", auth.Reader, devName)
		require.Contains(t, app.Fail("up", "--skip-preview"), "hold secrets that token:app may not decrypt")
		require.NotContains(t, app.Run("stack", "output", "--json"), "borrowed")

		only := pulumitest.NewProject(t, s.URL, "PULUMI_ACCESS_TOKEN="+s.NewToken("only", auth.Writer, "shop/only"))
		s.Grant("token:only", auth.Outputs, devName)
		refusals := len(s.Audit(audit.Deny))
		only.Run("stack", "init", "only")
		only.Up(fakecloud.Program{Reference: devName})
		require.Equal(t, "hunter2\n", only.Run("stack", "output", "borrowed", "--show-secrets"))
		require.Len(t, s.Audit(audit.Deny), refusals, "an allowed run leaves no refusal in the log")
		require.Contains(t, only.Fail("stack", "export", "--stack", devName), "role reader")
	})
}

func TestAReferenceReadsATerraformStacksOutputs(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, _ *pulumitest.Project) {
		const network = "organization/network/prod"
		s.WithPassword(servertest.Token).Post("/tf/"+network, `{"version":4,"serial":1,"lineage":"l","outputs":{
			"secret":{"value":"hunter2","type":"string","sensitive":true}}}`).Is(http.StatusOK)
		app := pulumitest.NewProject(t, s.URL, "PULUMI_ACCESS_TOKEN="+s.NewToken("app", auth.Writer, "shop/app"))
		s.Grant("token:app", auth.Outputs, network)
		app.Run("stack", "init", "app")
		app.Up(fakecloud.Program{Reference: network})
		require.Equal(t, "hunter2\n", app.Run("stack", "output", "borrowed", "--show-secrets"))
		require.NotContains(t, app.Run("stack", "export"), "hunter2")
	})
}

func TestAJobLogsInWithItsOIDCToken(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		issuer, job := identitytest.New(t, s.Clock.Offset), as(p, "")
		s.Trust("deploy", issuer, auth.Writer, "shop/*")
		login := func(claims identitytest.Claims) *binarytest.Process {
			job.WriteFile("jwt", issuer.Token(claims)+"\n")
			return job.Start("login", s.URL, "--oidc-token", "file://jwt", "--oidc-org", "organization")
		}
		require.Contains(t, login(identitytest.Claims{"aud": "other"}).Fails(), "audience")
		require.Contains(t, login(identitytest.Claims{"exp": time.Now().Unix() - 1}).Fails(), "expired")
		login(nil).Succeeds()
		issuer.RollKeys(false)
		login(identitytest.Claims{"sub": "repo:acme/shop:ref:refs/heads/main"}).Succeeds()
		job.Up(fakecloud.Things(1))
		require.Equal(t, "ci:repo:acme/shop:ref:refs/heads/main", s.History(devName).Versions[0].Author)
	})
}

func TestAnUpdateOutlastsItsTokensTimeButNotItsRevocation(t *testing.T) {
	eachMode(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		start := func(token string, things int) (*binarytest.Process, func()) {
			program := fakecloud.Chain(things)
			for i := range program.Resources {
				program.Resources[i].Value, program.Resources[i].Secret = program.Resources[i].Name, true
			}
			p.Declare(program)
			hold := p.Cloud.Hold(program.Resources[things-2].Name)
			up := as(p, token).Start("up", "--skip-preview")
			up.Await(hold.Reached)
			return up, hold.Release
		}
		up, release := start(s.NewToken("expiring", auth.Writer, "*"), 2)
		s.Clock.Advance(2 * time.Hour)
		release()
		up.Succeeds()

		up, release = start(s.NewToken("leaked", auth.Writer, "*"), 4)
		s.Revoke("leaked")
		release()
		up.Fails()
		p.Run("cancel", "--yes")
		require.Len(t, p.State().IDs(), 2)
		require.Equal(t, []string{"creating r2"}, p.State().Pending())
	})
}

func TestTheCLIListsAndExportsTheAuditLog(t *testing.T) {
	each(t, func(t *testing.T, _ *servertest.Server, p *pulumitest.Project) {
		require.Regexp(t, `admin.*stack.create.*`+devName,
			p.Run("org", "audit-log", "list", "--event-type", "stack.create", "--all"))
		rows, err := csv.NewReader(strings.NewReader(p.Run("org", "audit-log", "export", "--event-type", "stack.create",
			"--user", "admin"))).ReadAll()
		require.NoError(t, err)
		require.Len(t, rows, 2)
		require.Contains(t, rows[1], devName)
		require.Contains(t, p.Run("org", "audit-log", "export", "--format", "cef"), "CEF:0|Statekeep|")
	})
}

func TestTheCLIAndTheCommandsWorkOverTLS(t *testing.T) {
	t.Parallel()
	certificate, key := servertest.WriteCertificate(t, t.TempDir(), "test")
	s := binarytest.NewServer(t, pulumitest.Statekeep, storetest.SQLite(t), "STATEKEEP_TLS_CERT="+certificate,
		"STATEKEEP_TLS_KEY="+key)
	p := pulumitest.NewProject(t, strings.Replace(s.URL, "http", "https", 1), "SSL_CERT_FILE="+certificate)
	p.Run("stack", "init", "dev")
	p.Up(withASecret(p))
	require.Equal(t, "hunter2\n", p.Run("stack", "output", "secret", "--show-secrets"))
	require.Contains(t, p.Beside(pulumitest.Statekeep).Run("history", devName), "succeeded")
}
