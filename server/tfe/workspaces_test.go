package tfe_test

import (
	"net/http"
	"testing"

	"github.com/hashicorp/go-tfe"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestListsSelectByNameTagsAndProject(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ctx, client := t.Context(), vendorsClient(t, s)
		project := func(name string) *tfe.Project {
			found, err := client.Projects.List(ctx, "acme", &tfe.ProjectListOptions{Name: name})
			require.NoError(t, err)
			require.Equal(t, name, found.Items[0].Name)
			return found.Items[0]
		}
		for _, options := range []tfe.WorkspaceCreateOptions{
			{Name: new("net.qa"), Tags: []*tfe.Tag{{Name: "net"}, {Name: "eu"}}},
			{Name: new("net.prod.eu"), TagBindings: []*tfe.TagBinding{{Key: "net", Value: "core"}}},
			{Name: new("plain"), Project: project("Net Team")},
			{Name: new("default.a.b")},
		} {
			created, err := client.Workspaces.Create(ctx, "acme", options)
			require.NoError(t, err)
			require.Equal(t, *options.Name, created.Name)
		}
		s.Post("/api/statekeep/v1/stacks/acme/dotted.project/x", "").Is(http.StatusOK)
		s.Post("/api/statekeep/v1/stacks/other/net/x", "").Is(http.StatusOK)
		s.Post("/api/stacks/acme/net", `{"stackName":"pulumi"}`).Is(http.StatusOK)
		require.Equal(t, map[string]string{"net": "core"}, s.History("acme/net/prod.eu").Stack.Tags)

		list := func(options tfe.WorkspaceListOptions) (names []string) {
			page, err := client.Workspaces.List(ctx, "acme", &options)
			require.NoError(t, err)
			require.Equal(t, page.CurrentPage, page.TotalPages)
			for _, workspace := range page.Items {
				names = append(names, workspace.Name)
			}
			return names
		}
		require.Equal(t, []string{"default.a.b", "plain", "net.prod.eu", "net.qa"}, list(tfe.WorkspaceListOptions{}))
		require.Equal(t, []string{"net.prod.eu"}, list(tfe.WorkspaceListOptions{Search: "net.prod."}))
		require.Equal(t, []string{"default.a.b", "default.plain"}, list(tfe.WorkspaceListOptions{Search: "default."}))
		require.Equal(t, []string{"net.qa"}, list(tfe.WorkspaceListOptions{Tags: "net,eu"}))
		require.Equal(t, []string{"net.prod.eu"},
			list(tfe.WorkspaceListOptions{Tags: "net", TagBindings: []*tfe.TagBinding{{Key: "net", Value: "core"}}}))
		require.Equal(t, []string{"plain"}, list(tfe.WorkspaceListOptions{ProjectID: project("Net Team").ID}))
		require.Equal(t, []string{"net.prod.eu", "net.qa"}, list(tfe.WorkspaceListOptions{ProjectID: project("net").ID}))
		require.Empty(t, list(tfe.WorkspaceListOptions{ProjectID: project("unheard of").ID}))

		visible := s.AsCloudBackend(s.NewToken("qa", auth.Reader, "acme/net/qa")).Get(org + "/workspaces")
		visible.Is(http.StatusOK, "net.qa", `"total-count":1`)
	})
}

func TestAWorkspaceWithAStateIsNotTaggedAsIfItWereNew(t *testing.T) {
	s := emptyServer(t)
	ctx, workspaces := t.Context(), vendorsClient(t, s).Workspaces
	created, err := workspaces.Create(ctx, "acme", tfe.WorkspaceCreateOptions{Name: new("network.prod")})
	require.NoError(t, err)
	add := func(name string) error {
		return workspaces.AddTags(ctx, created.ID, tfe.WorkspaceAddTagsOptions{Tags: []*tfe.Tag{{Name: name}}})
	}
	bind := func(key, value string) error {
		bindings := []*tfe.TagBinding{{Key: key, Value: value}}
		_, err := workspaces.AddTagBindings(ctx, created.ID, tfe.WorkspaceAddTagBindingsOptions{TagBindings: bindings})
		return err
	}
	require.NoError(t, bind("env", "prod"))
	require.Error(t, add("not a name"))

	newRun(s).Write(state(1, 1)).Is(http.StatusCreated)
	require.NoError(t, add("env"))
	require.ErrorContains(t, add("app"), "statekeep tag "+name+" app")
	require.Error(t, bind("env", "qa"))
	bindings, err := workspaces.ListTagBindings(ctx, created.ID)
	require.NoError(t, err)
	require.Equal(t, []*tfe.TagBinding{{ID: "env", Key: "env", Value: "prod"}}, bindings)

	_, err = workspaces.UpdateByID(ctx, created.ID, tfe.WorkspaceUpdateOptions{TerraformVersion: new("1.15.5")})
	require.NoError(t, err)
	_, err = workspaces.UpdateByID(ctx, created.ID, tfe.WorkspaceUpdateOptions{Name: new("network.live")})
	require.Error(t, err)
}

func TestOutputsAsTheProviderReadsThem(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		ctx, client := t.Context(), vendorsClient(t, s)
		found, err := client.Workspaces.ReadWithOptions(ctx, "acme", "network.prod",
			&tfe.WorkspaceReadOptions{Include: []tfe.WSIncludeOpt{tfe.WSOutputs}})
		require.NoError(t, err)
		require.Len(t, found.Outputs, 2)
		plain, secret := found.Outputs[0], found.Outputs[1]
		require.Equal(t, "shown", plain.Value)
		require.True(t, secret.Sensitive)
		require.Nil(t, secret.Value)
		revealed, err := client.StateVersionOutputs.Read(ctx, secret.ID)
		require.NoError(t, err)
		require.Equal(t, "hush", revealed.Value)

		consumer := s.Workspace(s.NewToken("consumer", auth.Outputs, name), name)
		require.NotContains(t, consumer.Download().Is(http.StatusOK, "hush").Body, "aws_sqs_queue")
	})
}
