package pulumistate

import (
	"bytes"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

const secretSignature = "1b47061264138c4ac30d75fd1eb44270"

func isSecret(object *rawjson.Object) bool {
	return string(object.Get(signatureKey)) == `"`+secretSignature+`"`
}

func holdsSecret(text rawjson.Value) bool { return bytes.Contains(text, []byte(secretSignature)) }

func holdsSignature(text rawjson.Value) bool { return bytes.Contains(text, []byte(signatureKey)) }

// Ciphertexts returns the state's encrypted secrets as a secrets service gets them. One that is not base64 is nil.
func (s *State) Ciphertexts() [][]byte { return ciphertextsIn(s.Deployment.Text) }

// OutputCiphertexts is [State.Ciphertexts] for the stack's outputs alone.
func (s *State) OutputCiphertexts() [][]byte { return ciphertextsIn(s.outputs()) }

func ciphertextsIn(text rawjson.Value) (ciphertexts [][]byte) {
	if !holdsSecret(text) {
		return nil
	}
	for _, object := range rawjson.ObjectsWith(text, "ciphertext") {
		if isSecret(object) {
			ciphertext, _ := rawjson.Decode[[]byte](object.Get("ciphertext"))
			ciphertexts = append(ciphertexts, ciphertext)
		}
	}
	return ciphertexts
}

// Encrypted returns the state with the plain secrets of `--show-secrets` encrypted, and how many there were.
func (s *State) Encrypted(encrypt func(plain []byte) []byte) (*State, int, error) {
	var count, malformed int
	text := rawjson.Rewrite(s.text, "plaintext", func(object *rawjson.Object) rawjson.Value {
		if !isSecret(object) {
			return nil
		}
		count++
		plain, err := rawjson.Decode[string](object.Get("plaintext"))
		if err != nil {
			malformed++
			return nil
		}
		return object.Set("plaintext", nil).Set("ciphertext", rawjson.Encode(encrypt([]byte(plain)))).Text()
	})
	if malformed > 0 {
		return s, count, fault.Invalid.Errorf(`a secret's "plaintext" is not a string`)
	}
	if count == 0 {
		return s, 0, nil
	}
	encrypted, err := Parse(text)
	return encrypted, count, err
}

// WithCiphertexts returns the state with each encrypted secret, as it is written there, passed through change.
func (s *State) WithCiphertexts(change func(ciphertext string) string) (*State, error) {
	if !holdsSecret(s.text) {
		return s, nil
	}
	text := rawjson.Rewrite(s.text, "ciphertext", func(object *rawjson.Object) rawjson.Value {
		if !isSecret(object) {
			return nil
		}
		old := object.Get("ciphertext").Unquoted()
		next := change(old)
		if next == old {
			return nil
		}
		return object.Set("ciphertext", rawjson.Encode(next)).Text()
	})
	if bytes.Equal(text, s.text) {
		return s, nil
	}
	return Parse(text)
}
