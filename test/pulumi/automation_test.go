package pulumi_test

import (
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

func TestAutomationAPI(t *testing.T) {
	t.Parallel()
	services.OnMainStore(t, func(t *testing.T, location store.Location) {
		s := servertest.New(t, location)
		ctx, env := t.Context(), map[string]string{}
		for _, setting := range pulumitest.NewProject(t, s.URL).Env {
			name, value, _ := strings.Cut(setting, "=")
			env[name] = value
		}
		running, proceed := make(chan struct{}), make(chan struct{})
		program := func(ctx *pulumi.Context) error {
			close(running)
			<-proceed
			ctx.Export("password", pulumi.ToSecret("hunter2"))
			return nil
		}
		options := func() []auto.LocalWorkspaceOption {
			return []auto.LocalWorkspaceOption{auto.EnvVars(env), auto.WorkDir(t.TempDir())}
		}

		_, err := auto.SelectStackInlineSource(ctx, "dev", "shop", program, options()...)
		require.True(t, auto.IsSelectStack404Error(err), "%v", err)
		created, err := auto.UpsertStackInlineSource(ctx, "dev", "shop", program, options()...)
		require.NoError(t, err)
		selected, err := auto.UpsertStackInlineSource(ctx, "dev", "shop", program, options()...)
		require.NoError(t, err)
		_, err = auto.NewStackInlineSource(ctx, "dev", "shop", program, options()...)
		require.True(t, auto.IsCreateStack409Error(err), "%v", err)

		rival := make(chan error, 1)
		go func() {
			defer close(proceed)
			<-running
			_, err := selected.Up(ctx)
			rival <- err
		}()
		result, err := created.Up(ctx, optup.Message("From code"))
		require.NoError(t, err)
		err = <-rival
		require.True(t, auto.IsConcurrentUpdateError(err), "%v", err)

		require.Equal(t, auto.OutputValue{Value: "hunter2", Secret: true}, result.Outputs["password"])
		require.Equal(t, "succeeded", result.Summary.Result)
		require.Equal(t, `"From code"`, result.Summary.Message, "the Automation API adds the quotes")
		require.Equal(t, map[string]int{"create": 1}, *result.Summary.ResourceChanges)

		destroyed, err := selected.Destroy(ctx)
		require.NoError(t, err)
		require.Equal(t, 2, destroyed.Summary.Version)
		require.NoError(t, selected.Workspace().RemoveStack(ctx, "dev"))
	})
}
