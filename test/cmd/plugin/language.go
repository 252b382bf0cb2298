package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/statekeep/statekeep/test/fakecloud"
)

type language struct {
	rpc.UnimplementedLanguageRuntimeServer
}

func (language) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "1.0.0"}, nil
}

func (language) GetRequiredPackages(
	context.Context, *rpc.GetRequiredPackagesRequest,
) (*rpc.GetRequiredPackagesResponse, error) {
	return &rpc.GetRequiredPackagesResponse{}, nil
}

func (language) Run(ctx context.Context, request *rpc.RunRequest) (*rpc.RunResponse, error) {
	var program fakecloud.Program
	text, err := os.ReadFile(filepath.Join(request.GetPwd(), fakecloud.ProgramFile))
	if err == nil {
		err = json.Unmarshal(text, &program)
	}
	if err != nil {
		return nil, err
	}
	run, err := pulumi.NewContext(ctx, pulumi.RunInfo{
		Organization: request.GetOrganization(), Project: request.GetProject(), Stack: request.GetStack(),
		Config: request.GetConfig(), ConfigSecretKeys: request.GetConfigSecretKeys(),
		Parallel: request.GetParallel(), DryRun: request.GetDryRun(), MonitorAddr: request.GetMonitorAddress(),
	})
	if err != nil {
		return nil, err
	}
	defer run.Close()
	response := &rpc.RunResponse{}
	if err := pulumi.RunWithContext(run, func(ctx *pulumi.Context) error { return declare(ctx, program) }); err != nil {
		response.Error = err.Error()
	}
	return response, nil
}

func declare(ctx *pulumi.Context, program fakecloud.Program) error {
	declared := map[string]pulumi.Resource{}
	for _, r := range program.Resources {
		var err error
		if declared[r.Name], err = register(ctx, r, optionsOf(r, declared)); err != nil {
			return err
		}
	}
	ctx.Export("count", pulumi.Int(len(declared)))
	if program.SecretConfig != "" {
		ctx.Export("secret", config.RequireSecret(ctx, program.SecretConfig))
	}
	if program.Reference != "" {
		other, err := pulumi.NewStackReference(ctx, program.Reference, nil)
		if err != nil {
			return err
		}
		ctx.Export("borrowed", other.GetOutput(pulumi.String("secret")))
	}
	return nil
}

func register(ctx *pulumi.Context, r fakecloud.Resource, options []pulumi.ResourceOption) (pulumi.Resource, error) {
	if r.ComponentType != "" {
		component := &struct{ pulumi.ResourceState }{}
		return component, ctx.RegisterComponentResource(r.ComponentType, r.Name, component, options...)
	}
	inputs := pulumi.Map{"name": pulumi.String(r.Name), "value": pulumi.String(r.Value), "zone": pulumi.String(r.Zone)}
	if r.Secret {
		inputs["value"] = pulumi.ToSecret(r.Value)
	}
	thing := &struct{ pulumi.CustomResourceState }{}
	return thing, ctx.RegisterResource(fakecloud.ThingType, r.Name, inputs, thing, options...)
}

func optionsOf(r fakecloud.Resource, declared map[string]pulumi.Resource) []pulumi.ResourceOption {
	options := []pulumi.ResourceOption{pulumi.DeleteBeforeReplace(r.DeleteFirst)}
	if r.Parent != "" {
		options = append(options, pulumi.Parent(declared[r.Parent]))
	}
	for _, name := range r.DependsOn {
		options = append(options, pulumi.DependsOn([]pulumi.Resource{declared[name]}))
	}
	if r.WasName != "" {
		options = append(options, pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String(r.WasName)}}))
	}
	if r.WasType != "" {
		options = append(options, pulumi.Aliases([]pulumi.Alias{{Type: pulumi.String(r.WasType)}}))
	}
	if r.Migrate[0] != "" {
		options = append(options,
			pulumi.StateMigrations([]pulumi.StateMigration{renameChild(r.Migrate[0], r.Migrate[1])}))
	}
	return options
}

func renameChild(from, to string) pulumi.StateMigration {
	return func(_ context.Context, args *pulumi.StateMigrationArgs) (result *pulumi.StateMigrationResult, _ error) {
		for _, state := range args.OldState {
			urn, _ := state["urn"].(string)
			if rest, found := strings.CutSuffix(urn, "::"+from); found {
				state["urn"] = rest + "::" + to
				result = &pulumi.StateMigrationResult{NewState: args.OldState,
					Successors: map[string]string{urn: rest + "::" + to}}
			}
		}
		return result, nil
	}
}
