package tools

import (
	"path/filepath"
	"runtime"
	"testing"
)

// The Terraform providers that the tests need. They are never taken from PATH.
var (
	AWSProvider    = Tool{Package: "terraform-provider-aws", Version: "6.46.0"}
	RandomProvider = Tool{Package: "terraform-provider-random", Version: "3.9.0"}
)

// RequireProvider returns the folder that has a provider's program, where name is the provider's, such as "aws".
func (t Tool) RequireProvider(test testing.TB, name string) string {
	test.Helper()
	prefix := filepath.Dir(t.Require(test))
	return filepath.Join(prefix, "plugins/registry.terraform.io/hashicorp", name, t.Version,
		runtime.GOOS+"_"+runtime.GOARCH)
}
