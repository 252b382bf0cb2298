package stream

import (
	"encoding/base64"
	"maps"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/history"
)

// Secrets holds plain values by their ciphertext, as that is written in a state or a config file.
type Secrets map[string][]byte

// Ciphertexts returns, each once, those in a state and in the config that goes with it.
func Ciphertexts(state *pulumistate.State, config map[string]history.ConfigValue) []string {
	found := map[string]bool{}
	note := func(ciphertext string) string {
		found[ciphertext] = true
		return ciphertext
	}
	_, _ = state.WithCiphertexts(note) // fails only on a change
	mapConfig(config, note)
	return slices.Sorted(maps.Keys(found))
}

// A Sealer encrypts, for a sink, the value that had the given ciphertext at the source.
type Sealer func(old string, plain []byte) string

// Reseal returns the entry's state and config with all of its [Secrets] passed through seal.
func (e Entry) Reseal(state *pulumistate.State, seal Sealer) (*pulumistate.State, map[string]history.ConfigValue, error) {
	change := func(old string) string {
		if plain, known := e.Secrets[old]; known {
			return seal(old, plain)
		}
		return old
	}
	state, err := state.WithCiphertexts(change)
	return state, mapConfig(e.Version.Program.Config, change), err
}

func mapConfig(config map[string]history.ConfigValue, change func(ciphertext string) string) map[string]history.ConfigValue {
	config = maps.Clone(config)
	for key, value := range config {
		if !value.Secret {
			continue
		}
		if !value.Object {
			value.String = change(value.String)
		} else if object, err := rawjson.Decode[rawjson.Value]([]byte(value.String)); err == nil {
			value.String = string(MapSecureLeaves(object, change))
		}
		config[key] = value
	}
	return config
}

// MapSecureLeaves passes each {"secure":"…"} in a config value through change.
func MapSecureLeaves(value rawjson.Value, change func(ciphertext string) string) rawjson.Value {
	return rawjson.Rewrite(value, "secure", func(object *rawjson.Object) rawjson.Value {
		ciphertext := object.Get("secure")
		if ciphertext[0] != '"' || !object.Set("secure", nil).Empty() {
			return nil
		}
		return rawjson.Members(nil).Set("secure", rawjson.Encode(change(ciphertext.Unquoted()))).Text()
	})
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

// Decrypted returns those of the ciphertexts that decrypt opens, as a secrets service of ours writes them.
func Decrypted(ciphertexts []string, decrypt pulumistate.Decrypter) Secrets {
	secrets := Secrets{}
	for _, ciphertext := range ciphertexts {
		if sealed, err := base64.StdEncoding.DecodeString(ciphertext); err == nil && decrypt != nil {
			if plain, opens := decrypt(sealed); opens {
				secrets[ciphertext] = plain
			}
		}
	}
	return secrets
}
