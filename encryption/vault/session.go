package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/textfile"
)

const (
	serviceAccountFile = "/var/run/secrets/kubernetes.io/serviceaccount/token"
	// recheck is how long to wait after a renewal that failed or was not possible.
	recheck = time.Minute
)

// session is a logged-in client.
type session struct {
	client *api.Client
	// loginPath and credentials are empty for a token that was given, which cannot be replaced.
	loginPath   string
	credentials func() (map[string]any, error)

	mutex   sync.Mutex
	renewAt time.Time
	// unrenewed is why the last renewal failed. That holds until the next one.
	unrenewed error
}

func newSession(getenv func(string) string) (*session, error) {
	client, err := newClient(getenv)
	if err != nil {
		return nil, err
	}
	s := &session{client: client}
	loginPath := func(usual string) string { return "auth/" + cmp.Or(getenv("VAULT_AUTH_MOUNT"), usual) + "/login" }
	token := strings.TrimSpace(cmp.Or(getenv("VAULT_SERVER_TOKEN"), getenv("VAULT_TOKEN")))
	switch {
	case getenv("VAULT_ROLE_ID") != "":
		s.loginPath = loginPath("approle")
		s.credentials = func() (map[string]any, error) { return appRoleCredentials(getenv) }
	case getenv("VAULT_KUBERNETES_ROLE") != "":
		s.loginPath = loginPath("kubernetes")
		s.credentials = func() (map[string]any, error) { return kubernetesCredentials(getenv) }
	case token != "":
		client.SetToken(token)
	default:
		return nil, fault.Invalid.Errorf("set VAULT_TOKEN, or VAULT_ROLE_ID for AppRole, or VAULT_KUBERNETES_ROLE")
	}
	return s, nil
}

func newClient(getenv func(string) string) (*api.Client, error) {
	config := api.DefaultConfig() // This reads VAULT_CACERT and the other TLS variables.
	config.Address = cmp.Or(getenv("VAULT_SERVER_URL"), getenv("VAULT_ADDR"))
	if config.Address == "" {
		return nil, fault.Invalid.Errorf("set VAULT_ADDR to the Vault server's URL")
	}
	if config.Error != nil {
		return nil, config.Error
	}
	client, err := api.NewClient(config)
	if err != nil {
		return nil, err
	}
	client.ClearToken()
	if namespace := getenv("VAULT_NAMESPACE"); namespace != "" {
		client.SetNamespace(namespace)
	}
	return client, nil
}

// appRoleCredentials reads the secret ID's file at each login, because the secret is rotated.
func appRoleCredentials(getenv func(string) string) (map[string]any, error) {
	secret := getenv("VAULT_SECRET_ID")
	if file := getenv("VAULT_SECRET_ID_FILE"); secret == "" && file != "" {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		secret = string(textfile.Decode(content))
	}
	return map[string]any{"role_id": getenv("VAULT_ROLE_ID"), "secret_id": strings.TrimSpace(secret)}, nil
}

// kubernetesCredentials reads the token's file at each login, because Kubernetes rotates the token.
func kubernetesCredentials(getenv func(string) string) (map[string]any, error) {
	jwt, err := os.ReadFile(cmp.Or(getenv("VAULT_KUBERNETES_TOKEN_FILE"), serviceAccountFile))
	if err != nil {
		return nil, err
	}
	return map[string]any{"role": getenv("VAULT_KUBERNETES_ROLE"), "jwt": strings.TrimSpace(string(jwt))}, nil
}

// write logs in on first use, and again when Vault refuses the token: renewal stops at a token's maximum age.
func (s *session) write(ctx context.Context, path string, data map[string]any) (*api.Secret, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.client.Token() != "" {
		answer, err := s.client.Logical().WriteWithContext(ctx, path, data)
		if !isForbidden(err) || s.credentials == nil {
			return answer, oneLine(err)
		}
	}
	if err := s.logIn(ctx); err != nil {
		return nil, fmt.Errorf("logging in at %s: %w", s.loginPath, err)
	}
	answer, err := s.client.Logical().WriteWithContext(ctx, path, data)
	return answer, oneLine(err)
}

func isForbidden(err error) bool {
	refusal, refused := errors.AsType[*api.ResponseError](err)
	return refused && refusal.StatusCode == http.StatusForbidden
}

func (s *session) logIn(ctx context.Context) error {
	credentials, err := s.credentials()
	if err != nil {
		return err
	}
	s.client.ClearToken()
	answer, err := s.client.Logical().WriteWithContext(ctx, s.loginPath, credentials)
	if err != nil {
		return oneLine(err)
	}
	if answer == nil || answer.Auth == nil {
		return errors.New("the answer has no token")
	}
	s.client.SetToken(answer.Auth.ClientToken)
	s.renewAt = time.Time{}
	return nil
}

// Renew implements encryption.Renewer. It renews the token once half of its life has passed.
func (s *session) Renew(ctx context.Context, now time.Time) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.client.Token() == "" || now.Before(s.renewAt) {
		return s.unrenewed
	}
	s.renewAt = now.Add(recheck)
	err := s.renewToken(ctx, now)
	if s.credentials == nil { // With credentials, the next use logs in again.
		s.unrenewed = oneLine(err)
	}
	return s.unrenewed
}

func (s *session) renewToken(ctx context.Context, now time.Time) error {
	self, err := s.client.Auth().Token().LookupSelfWithContext(ctx)
	if err != nil {
		return err
	}
	if renewable, _ := self.TokenIsRenewable(); !renewable {
		return nil
	}
	renewed, err := s.client.Auth().Token().RenewSelfWithContext(ctx, 0)
	if err != nil {
		return err
	}
	life, _ := renewed.TokenTTL()
	s.renewAt = now.Add(life / 2)
	return nil
}

var hints = map[int]string{
	http.StatusForbidden: " (check VAULT_TOKEN or the login's role, and its policy)",
	http.StatusNotFound:  " (the engine is mounted with `vault secrets enable transit`)",
}

// oneLine shortens the client's errors, which span several lines.
func oneLine(err error) error {
	if refusal, refused := errors.AsType[*api.ResponseError](err); refused {
		said := strings.Join(strings.Fields(strings.Join(refusal.Errors, "; ")), " ")
		return fmt.Errorf("the Vault server answered %d: %s%s", refusal.StatusCode, said, hints[refusal.StatusCode])
	}
	return err
}
