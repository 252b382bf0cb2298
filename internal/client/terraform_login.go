package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/statekeep/statekeep/internal/textfile"
)

// TerraformToken returns TFE_TOKEN, or else the token that Terraform would send to the host of address.
func TerraformToken(getenv func(string) string, address string) (string, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return "", errors.New("the source is not a URL")
	}
	host := strings.ToLower(parsed.Host)
	ofHost := "TF_TOKEN_" + strings.NewReplacer(".", "_", "-", "__").Replace(host)
	for _, variable := range []string{"TFE_TOKEN", ofHost} {
		if token := strings.TrimSpace(getenv(variable)); token != "" {
			return token, nil
		}
	}
	token, err := savedTerraformToken(getenv, host)
	if err == nil && token == "" {
		return "", fmt.Errorf("there is no token for %s: set TFE_TOKEN, or run `terraform login` there", host)
	}
	return token, err
}

// savedTerraformToken reads the file that `terraform login` writes.
func savedTerraformToken(getenv func(string) string, host string) (string, error) {
	folder := filepath.Join(getenv("HOME"), ".terraform.d")
	if runtime.GOOS == "windows" {
		folder = filepath.Join(getenv("APPDATA"), "terraform.d")
	}
	path := filepath.Join(folder, "credentials.tfrc.json")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	var saved struct {
		Credentials map[string]struct{ Token string }
	}
	if err := json.Unmarshal(textfile.Decode(text), &saved); err != nil {
		return "", fmt.Errorf("cannot read Terraform's login from %s (%w): set TFE_TOKEN", path, err)
	}
	return saved.Credentials[host].Token, nil
}
