package terraform_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/tools"
)

// blocksOf returns the code blocks below a heading of a page.
func blocksOf(t *testing.T, page, heading string) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(text), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	for _, block := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, block[1])
	}
	require.NotEmpty(t, blocks, heading)
	return blocks
}

func TestTryingWorkspacesLocallyAsTheManualSays(t *testing.T) {
	t.Parallel()
	blocks := blocksOf(t, "deploy.md", "Try it on one machine")
	makeCertificate, serve, _ := strings.Cut(blocks[0], "statekeep serve")
	m := newModule(t, tools.Terraform)
	shell := m.withEnv("PATH=" + filepath.Dir(m.Path) + ":" + os.Getenv("PATH"))
	shell.Path = "/bin/sh"
	shell.Run("-ec", makeCertificate)

	require.Equal(t, " --tls-cert cert.pem --tls-key key.pem\n", serve)
	s := binarytest.NewServer(t, tools.RequireStatekeep(t), storetest.SQLite(t),
		"STATEKEEP_TLS_CERT="+filepath.Join(m.Dir, "cert.pem"), "STATEKEEP_TLS_KEY="+filepath.Join(m.Dir, "key.pem"))
	here := strings.NewReplacer(":8642", s.URL[strings.LastIndex(s.URL, ":"):], "stk_…", servertest.Token)
	m.Write("backend.tf", here.Replace(blocks[1]))
	require.Contains(t, shell.Run("-ec", here.Replace(blocks[2])+"terraform apply -auto-approve"), "2 added")
}

func TestTheTerragruntRecipeFindsWhatAdoptNamed(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, storetest.SQLite(t))
	units, repository := []string{"live/prod/us-east-1/db", "live/my app", "dns"}, t.TempDir()
	old := t.TempDir()
	modules := map[string]*module{}
	for _, unit := range units {
		m := newModule(t, tools.Terraform)
		m.Run("apply", "-auto-approve", "-state", filepath.Join(old, unit, "terraform.tfstate"))
		m.Dir = filepath.Join(repository, unit)
		require.NoError(t, os.MkdirAll(m.Dir, 0o700))
		m.declare(2)
		m.Write("terragrunt.hcl", `include "root" { path = find_in_parent_folders("root.hcl") }`)
		modules[unit] = m
	}
	require.True(t, newAdopter(t, s).adopt(old).Complete())

	recipe := strings.ReplaceAll(blocksOf(t, "deploy.md", "Terragrunt")[0], "https://state.example.com", s.URL)
	require.NoError(t, os.WriteFile(filepath.Join(repository, "root.hcl"), []byte(recipe), 0o600))
	for _, m := range modules {
		terragrunt := m.withEnv("TG_TF_PATH="+m.Path, "TG_NON_INTERACTIVE=true")
		terragrunt.Path = tools.Terragrunt.Require(t)
		terragrunt.requireNoChanges()
	}
	require.Equal(t, len(units), s.Count("stacks"))
}
