package pulumistate

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// ServiceType is the type of a secrets provider that asks a server.
const ServiceType = "service"

type secretsProvider = rawjson.Kept[secretsProviderFields]

type secretsProviderFields struct {
	Type  string        `json:"type"`
	State rawjson.Value `json:"state"`
}

// A SecretsService is where the CLI sends a state's secrets to have them decrypted.
type SecretsService struct {
	URL     string `json:"url"`
	Org     string `json:"owner"`
	Project string `json:"project"`
	Stack   string `json:"stack"`
}

// SecretsService returns the state's service, and false if it has none or the client decrypts its secrets.
func (s *State) SecretsService() (SecretsService, bool) {
	return s.body().Secrets.Fields.service()
}

func (p secretsProviderFields) service() (SecretsService, bool) {
	if p.Type != ServiceType {
		return SecretsService{}, false
	}
	service, err := rawjson.Decode[*SecretsService](p.State)
	if err != nil || service == nil {
		return SecretsService{}, false
	}
	return *service, true
}

// SecretsServiceIn is [State.SecretsService] for a state that has not been parsed. It is quick, since the CLI writes
// the provider ahead of the resources.
func SecretsServiceIn(text []byte) (SecretsService, bool) {
	provider, err := rawjson.Decode[secretsProvider](rawjson.Find(text, "deployment", "secrets_providers"))
	if err != nil {
		return SecretsService{}, false
	}
	return provider.Fields.service()
}

// WithSecretsService returns the state with service as its secrets provider. It changes no secret.
func (s *State) WithSecretsService(service SecretsService) *State {
	body := s.body()
	switch current, has := s.SecretsService(); {
	case has && current == service:
		return s
	case !has:
		body.Secrets = newSecretsProvider(ServiceType, nil)
	}
	body.Secrets.Fields.State = rawjson.Members(body.Secrets.Fields.State).
		Set("url", rawjson.Encode(service.URL)).
		Set("owner", rawjson.Encode(service.Org)).
		Set("project", rawjson.Encode(service.Project)).
		Set("stack", rawjson.Encode(service.Stack)).
		Text()
	body.Secrets.Text = rawjson.Members(body.Secrets.Text).Set("state", body.Secrets.Fields.State).Text()
	return s.withBody(body)
}

// SecretsProvider returns the type of the state's secrets provider and a fingerprint of its settings, as in
// "passphrase:1f2e…", or the empty string if it has none.
func (s *State) SecretsProvider() string {
	provider := s.body().Secrets.Fields
	if provider.Type == "" {
		return ""
	}
	settings := jsontext.Value(slices.Clone(provider.State))
	if service, has := s.SecretsService(); has {
		settings = jsontext.Value(rawjson.Encode(service))
	}
	_ = settings.Canonicalize() // Settings that have no canonical form are compared as they were written.
	sum := sha256.Sum256(settings)
	return fmt.Sprintf("%.50s:%x", provider.Type, sum[:8])
}

// WithPassphrase returns the state with the passphrase provider of that salt. It changes no secret.
func (s *State) WithPassphrase(salt string) *State {
	settings := rawjson.Members(nil).Set("salt", rawjson.Encode(salt)).Text()
	body := s.body()
	body.Secrets = newSecretsProvider("passphrase", settings)
	return s.withBody(body)
}

func newSecretsProvider(kind string, settings rawjson.Value) secretsProvider {
	return secretsProvider{
		Fields: secretsProviderFields{Type: kind, State: settings},
		Text:   rawjson.Members(nil).Set("type", rawjson.Encode(kind)).Set("state", settings).Text(),
	}
}
