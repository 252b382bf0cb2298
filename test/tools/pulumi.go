package tools

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// PulumiVariable may hold the path of another Pulumi CLI to test with.
const PulumiVariable = "STATEKEEP_TEST_PULUMI"

const (
	pulumiModule = "github.com/pulumi/pulumi/pkg/v3"
	pulumiSDK    = "github.com/pulumi/pulumi/sdk/v3"
)

// Pulumi returns the CLI at the version that this module pins, which it builds from source the first time.
func Pulumi(ctx context.Context) (string, error) {
	if path := os.Getenv(PulumiVariable); path != "" {
		return path, nil
	}
	version, err := Output(ctx, "", "go", "list", "-m", "-f", "{{.Version}}", pulumiModule)
	if err != nil {
		return "", err
	}
	return buildPulumi(ctx, version, "")
}

// OlderPulumi is [Pulumi] for any version. It is built in a module of its own, since it needs its own dependencies.
func OlderPulumi(ctx context.Context, version string) (string, error) {
	module, err := os.MkdirTemp("", "statekeep-pulumi-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(module)
	needs := fmt.Sprintf("module older\n\ngo 1.26\n\nrequire %s %s\nrequire %s %[2]s\n",
		pulumiModule, version, pulumiSDK)
	if err := os.WriteFile(filepath.Join(module, "go.mod"), []byte(needs), 0o600); err != nil {
		return "", err
	}
	return buildPulumi(ctx, version, module, "-mod=mod")
}

func buildPulumi(ctx context.Context, version, module string, flags ...string) (string, error) {
	folder, err := cacheFolder("pulumi-" + version)
	path := filepath.Join(folder, "pulumi")
	if err != nil || exists(path) {
		return path, err
	}
	fmt.Fprintf(os.Stderr, "building Pulumi %s, which takes some minutes\n", version)
	build := []string{"build", "-ldflags", "-X " + pulumiSDK + "/go/common/version.Version=" + version, "-o",
		path + ".partial"}
	if _, err := Output(ctx, module, "go", append(append(build, flags...), pulumiModule+"/cmd/pulumi")...); err != nil {
		return "", err
	}
	return path, os.Rename(path+".partial", path)
}
