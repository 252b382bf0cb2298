package pulumistate

import "github.com/statekeep/statekeep/checkpoint/rawjson"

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
	provider := s.body().Secrets.Fields
	if provider.Type != "service" {
		return SecretsService{}, false
	}
	service, err := rawjson.Decode[*SecretsService](provider.State)
	if err != nil || service == nil {
		return SecretsService{}, false
	}
	return *service, true
}

// WithSecretsService returns the state with its service replaced. A state without one stays as it is.
func (s *State) WithSecretsService(service SecretsService) *State {
	if current, has := s.SecretsService(); !has || current == service {
		return s
	}
	body := s.body()
	body.Secrets.Fields.State = rawjson.Members(body.Secrets.Fields.State).
		Set("url", rawjson.Encode(service.URL)).
		Set("owner", rawjson.Encode(service.Org)).
		Set("project", rawjson.Encode(service.Project)).
		Set("stack", rawjson.Encode(service.Stack)).
		Text()
	body.Secrets.Text = rawjson.Members(body.Secrets.Text).Set("state", body.Secrets.Fields.State).Text()
	return s.withBody(body)
}

const secretSignature = "1b47061264138c4ac30d75fd1eb44270"

// Ciphertexts returns the state's encrypted secrets as a secrets service gets them. One that is not base64 is nil.
func (s *State) Ciphertexts() (ciphertexts [][]byte) {
	rawjson.Rewrite(s.Deployment.Text, "ciphertext", func(object *rawjson.Object) rawjson.Value {
		if string(object.Get(signatureKey)) == `"`+secretSignature+`"` {
			ciphertext, _ := rawjson.Decode[[]byte](object.Get("ciphertext"))
			ciphertexts = append(ciphertexts, ciphertext)
		}
		return nil
	})
	return ciphertexts
}
