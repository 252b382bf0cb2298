package stream

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
)

// Secrets holds plain values by their ciphertext, as that is written in a state or a config file.
type Secrets map[string][]byte

// Ciphertexts returns, each once, the ciphertexts in a state and in the config that goes with it.
func Ciphertexts(state *pulumistate.State, config map[string]history.ConfigValue) []string {
	found := map[string]bool{}
	note := func(ciphertext string) string {
		found[ciphertext] = true
		return ciphertext
	}
	_, _ = state.WithCiphertexts(note) // It can fail only if a ciphertext changes.
	mapConfig(config, note)
	return slices.Sorted(maps.Keys(found))
}

// A Sealer encrypts, for a sink, the value that had the given ciphertext at the source.
type Sealer func(old string, plain []byte) string

// SealAll returns the new ciphertexts by the old. It has the form of a call to a server, and cannot fail.
func (seal Sealer) SealAll(_ context.Context, secrets Secrets) (map[string]string, error) {
	byOld := map[string]string{}
	for old, plain := range secrets {
		byOld[old] = seal(old, plain)
	}
	return byOld, nil
}

// Reseal returns the entry's state and config with all of its [Secrets] passed through seal.
func (e Entry) Reseal(
	state *pulumistate.State, seal Sealer,
) (*pulumistate.State, map[string]history.ConfigValue, error) {
	replace := func(old string) string {
		if plain, known := e.Secrets[old]; known {
			return seal(old, plain)
		}
		return old
	}
	state, err := state.WithCiphertexts(replace)
	if err != nil {
		return nil, nil, err
	}
	return state, mapConfig(e.Version.Program.Config, replace), nil
}

// CheckSecrets looks for secrets in the entry's state that the source could not decrypt. They are a problem in an
// earlier state. In the current state they are an error, since that state could not be loaded at its destination.
func (e Entry) CheckSecrets(state *pulumistate.State, isCurrent bool) (problems []string, _ error) {
	unopened := len(e.Secrets.Lacking(Ciphertexts(state, nil)))
	if unopened == 0 {
		return nil, nil
	}
	if isCurrent {
		return nil, fault.Invalid.Errorf("%d of the current state's secrets do not decrypt at the source", unopened)
	}
	return []string{fmt.Sprintf("%s: %d of its secrets do not decrypt at the source, and were copied as they are",
		e.Version, unopened)}, nil
}

// UsesService reports whether a server holds the key of a version's secrets. A first update that failed before it saved
// a state names no provider, and counts if its config has secrets.
func UsesService(v history.Version) bool {
	if v.Refused {
		return false
	}
	return v.State.SecretsStack != uuid.Nil || (v.State.SecretsProvider == "" && v.Program.HasSecrets())
}

// MayUseService also counts a stack that has never saved a state, whose config file can have secrets all the same.
func MayUseService(head history.Version) bool {
	return UsesService(head) || head.State.SecretsProvider == ""
}

func mapConfig(
	config map[string]history.ConfigValue, replace func(ciphertext string) string,
) map[string]history.ConfigValue {
	config = maps.Clone(config)
	for key, value := range config {
		if !value.Secret {
			continue
		}
		if !value.Object {
			value.String = replace(value.String)
		} else if object, err := rawjson.Decode[rawjson.Value]([]byte(value.String)); err == nil {
			value.String = string(MapSecureLeaves(object, replace))
		}
		config[key] = value
	}
	return config
}

// MapSecureLeaves passes each {"secure":"…"} in a config value through replace.
func MapSecureLeaves(value rawjson.Value, replace func(ciphertext string) string) rawjson.Value {
	return rawjson.Rewrite(value, "secure", func(object *rawjson.Object) rawjson.Value {
		ciphertext := object.Get("secure")
		if ciphertext[0] != '"' || !object.Set("secure", nil).Empty() {
			return nil
		}
		return rawjson.Members(nil).Set("secure", rawjson.Encode(replace(ciphertext.Unquoted()))).Text()
	})
}

// Lacking returns the ciphertexts that are not known.
func (s Secrets) Lacking(ciphertexts []string) []string {
	return slices.DeleteFunc(slices.Clone(ciphertexts), s.Has)
}

// Has reports whether the ciphertext is known.
func (s Secrets) Has(ciphertext string) bool {
	_, known := s[ciphertext]
	return known
}

// Only returns a copy with no other ciphertexts than the given ones.
func (s Secrets) Only(ciphertexts []string) Secrets {
	only := Secrets{}
	for _, ciphertext := range ciphertexts {
		if s.Has(ciphertext) {
			only[ciphertext] = s[ciphertext]
		}
	}
	return only
}

// Decrypted returns the secrets that decrypt opens, given ciphertexts as Statekeep's secrets service writes them.
func Decrypted(ciphertexts []string, decrypt pulumistate.Decrypter) Secrets {
	secrets := Secrets{}
	if decrypt == nil {
		return secrets
	}
	for _, ciphertext := range ciphertexts {
		raw, err := base64.StdEncoding.DecodeString(ciphertext)
		if err != nil {
			continue
		}
		if plain, opens := decrypt(raw); opens {
			secrets[ciphertext] = plain
		}
	}
	return secrets
}
