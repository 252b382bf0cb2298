package pulumi

import (
	"encoding/base64"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/server/internal/web"
)

// Plaintext is any bytes, not only UTF-8, so all of these travel as base64.
type (
	plaintext struct {
		Value []byte `json:"plaintext"`
	}
	ciphertext struct {
		Value []byte `json:"ciphertext"`
	}
	plaintexts struct {
		Values [][]byte `json:"plaintexts"`
	}
	ciphertexts struct {
		Values [][]byte `json:"ciphertexts"`
	}
)

func (a adapter) encrypt(x *web.Exchange) error {
	request, err := readLarge[plaintext](a, x, audit.Encrypt)
	if err != nil {
		return err
	}
	if request.Value == nil {
		return fault.Invalid.Errorf(`the request has no "plaintext"`)
	}
	sealed, err := a.Secrets.Encrypt(x.Context(), x.Caller, x.StackName(), [][]byte{request.Value})
	if err != nil {
		return err
	}
	return web.Reply(x, ciphertext{sealed[0]})
}

func (a adapter) decrypt(x *web.Exchange) error {
	request, err := readLarge[ciphertext](a, x, audit.DecryptOutputs)
	if err != nil {
		return err
	}
	opened, err := a.Secrets.Decrypt(x.Context(), x.Caller, x.StackName(), [][]byte{request.Value})
	if err != nil {
		return err
	}
	return web.Reply(x, plaintext{opened[0]})
}

func (a adapter) batchEncrypt(x *web.Exchange) error {
	request, err := readLarge[plaintexts](a, x, audit.Encrypt)
	if err != nil {
		return err
	}
	sealed, err := a.Secrets.Encrypt(x.Context(), x.Caller, x.StackName(), request.Values)
	if err != nil {
		return err
	}
	return web.Reply(x, ciphertexts{sealed})
}

func (a adapter) batchDecrypt(x *web.Exchange) error {
	request, err := readLarge[ciphertexts](a, x, audit.DecryptOutputs)
	if err != nil {
		return err
	}
	opened, err := a.Secrets.Decrypt(x.Context(), x.Caller, x.StackName(), request.Values)
	if err != nil {
		return err
	}
	byCiphertext := make(map[string][]byte, len(opened))
	for i, sealed := range request.Values {
		byCiphertext[base64.StdEncoding.EncodeToString(sealed)] = opened[i]
	}
	return web.Reply(x, struct {
		Plaintexts map[string][]byte `json:"plaintexts"`
	}{byCiphertext})
}

func (a adapter) noteDecryption(x *web.Exchange) error {
	return x.Done(a.Secrets.NoteDecryption(x.Context(), x.Caller, x.StackName()))
}
