// Package passphrase encrypts values in the format of Pulumi's passphrase secrets provider.
package passphrase

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"github.com/statekeep/statekeep/internal/fault"
)

// SaltSize is the size of the salt that [New] takes.
const SaltSize = 8

const (
	rounds  = 1_000_000
	keySize = 32
	// proof is encrypted along with the salt, which is how a wrong passphrase is noticed.
	proof = "pulumi"
)

// A Key is a passphrase with a salt. Making one takes a good part of a second.
type Key struct {
	salt, nonceKey []byte
	aead           cipher.AEAD
}

// New derives a key.
func New(passphrase string, salt []byte) (*Key, error) {
	secret, err := pbkdf2.Key(sha256.New, passphrase, salt, rounds, keySize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	return &Key{salt: salt, nonceKey: mac(secret, []byte("statekeep nonce")), aead: aead}, nil
}

// Open derives the key that [Key.Salt] describes.
func Open(passphrase, salt string) (*Key, error) {
	encoded, encryptedProof, _ := strings.Cut(strings.TrimPrefix(salt, "v1:"), ":")
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(raw) != SaltSize {
		return nil, fault.Invalid.Errorf("the passphrase's salt cannot be read")
	}
	key, err := New(passphrase, raw)
	if err != nil {
		return nil, err
	}
	if _, opens := key.Decrypt(encryptedProof); !opens {
		return nil, fault.Invalid.Errorf("the passphrase is wrong")
	}
	return key, nil
}

// Salt returns what Pulumi calls the salt, in a state and as a config file's encryptionsalt.
func (k *Key) Salt() string {
	return "v1:" + base64.StdEncoding.EncodeToString(k.salt) + ":" + k.Encrypt("", []byte(proof))
}

// Encrypt gives the same result for the same value and label, so that a repeated export changes nothing. Different
// labels hide that two values are equal.
func (k *Key) Encrypt(label string, plain []byte) string {
	nonce := mac(mac(k.nonceKey, []byte(label)), plain)[:k.aead.NonceSize()]
	body := k.aead.Seal(nil, nonce, plain, nil)
	return "v1:" + base64.StdEncoding.EncodeToString(nonce) + ":" + base64.StdEncoding.EncodeToString(body)
}

// Decrypt reverses Encrypt, and reports whether it could.
func (k *Key) Decrypt(ciphertext string) (plain []byte, opens bool) {
	encodedNonce, encodedBody, _ := strings.Cut(strings.TrimPrefix(ciphertext, "v1:"), ":")
	nonce, nonceErr := base64.StdEncoding.DecodeString(encodedNonce)
	body, bodyErr := base64.StdEncoding.DecodeString(encodedBody)
	if nonceErr != nil || bodyErr != nil || len(nonce) != k.aead.NonceSize() {
		return nil, false
	}
	plain, err := k.aead.Open([]byte{}, nonce, body, nil)
	return plain, err == nil
}

func mac(key, message []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(message)
	return h.Sum(nil)
}
