package pulumitest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
)

// Project is the Pulumi project "shop", with a home folder and a cloud of its own. Running it runs the CLI.
type Project struct {
	binarytest.Program
	Cloud *fakecloud.Cloud
}

// NewProject returns a project that uses the server at url, with [servertest.Token]. env adds to its environment.
func NewProject(t testing.TB, url string, env ...string) *Project {
	t.Helper()
	p := &Project{Cloud: fakecloud.New(t)}
	home := t.TempDir()
	p.Program = binarytest.Program{T: t, Path: filepath.Join(bin, "pulumi"), Dir: t.TempDir(), Env: append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "USER=tester", "TMPDIR=" + t.TempDir(),
		"PULUMI_HOME=" + filepath.Join(home, ".pulumi"),
		"PULUMI_BACKEND_URL=" + url, "PULUMI_API=" + url, "PULUMI_ACCESS_TOKEN=" + servertest.Token,
		"PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
		"PULUMI_DISABLE_REGISTRY_RESOLVE=true",
		"PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES=.*=" + url, "PULUMI_IGNORE_AMBIENT_PLUGINS=false",
		"PULUMI_CREDENTIAL_STORE=plaintext", "PULUMI_CREDENTIAL_HELPER=none", "CHECKPOINT_DISABLE=1",
		"AWS_EC2_METADATA_DISABLED=true",
		"PULUMI_SKIP_CONFIRMATIONS=true", "NO_COLOR=1", fakecloud.URLVariable + "=" + p.Cloud.URL,
	}, env...)}
	p.WriteFile("Pulumi.yaml", "name: shop\nruntime: fake\n")
	p.Declare(fakecloud.Program{})
	return p
}

// InAnotherAccount returns the project as it runs with the wrong credentials: in a cloud that has none of its things.
func (p *Project) InAnotherAccount() *Project {
	other := &Project{Program: p.Program, Cloud: fakecloud.New(p.T)}
	other.Env = append(slices.Clone(p.Env), fakecloud.URLVariable+"="+other.Cloud.URL)
	return other
}

// Beside returns another program, with the project's folder and environment.
func (p *Project) Beside(path string) *binarytest.Program {
	program := p.Program
	program.Path = path
	return &program
}

// WriteFile writes a file in the project's folder.
func (p *Project) WriteFile(name, content string) {
	p.T.Helper()
	require.NoError(p.T, os.WriteFile(filepath.Join(p.Dir, name), []byte(content), 0o600))
}

// Declare sets what the program declares.
func (p *Project) Declare(program fakecloud.Program) {
	p.T.Helper()
	text, err := json.Marshal(program)
	require.NoError(p.T, err)
	p.WriteFile(fakecloud.ProgramFile, string(text))
}

// Up deploys a program.
func (p *Project) Up(program fakecloud.Program, args ...string) {
	p.T.Helper()
	p.Declare(program)
	p.Run(append([]string{"up", "--skip-preview"}, args...)...)
}

// State returns what `pulumi stack export` gives.
func (p *Project) State(args ...string) State {
	p.T.Helper()
	return ParseState(p.T, p.Run(append([]string{"stack", "export"}, args...)...))
}

// State is a state, in Pulumi's own types.
type State struct{ *apitype.DeploymentV3 }

// ParseState reads an exported state.
func ParseState(t testing.TB, text string) State {
	t.Helper()
	return State{Decode[apitype.TypedDeployment](t, text).Deployment}
}

// IDs returns the IDs of the state's things, sorted.
func (s State) IDs() []string {
	var ids []string
	for _, r := range s.Resources {
		if r.Type == fakecloud.ThingType {
			ids = append(ids, string(r.ID))
		}
	}
	slices.Sort(ids)
	return ids
}

// Pending returns the pending operations, such as "creating r3".
func (s State) Pending() []string {
	var pending []string
	for _, op := range s.PendingOperations {
		pending = append(pending, string(op.Type)+" "+op.Resource.URN.Name())
	}
	return pending
}

// Decode reads what a command printed with --json.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), "%.500s", text)
	return value
}
