package cloud

import (
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/stack"
)

const secretsPerRequest = 1000

// Decrypt returns the secrets of the ciphertexts that open with a stack's key.
func (c *Client) Decrypt(ctx context.Context, name stack.Name, ciphertexts []string) (stream.Secrets, error) {
	ciphertexts = slices.DeleteFunc(slices.Clone(ciphertexts), func(ciphertext string) bool {
		_, err := base64.StdEncoding.DecodeString(ciphertext)
		return err != nil
	})
	secrets := stream.Secrets{}
	for batch := range slices.Chunk(ciphertexts, secretsPerRequest) {
		opened, err := c.decryptBatch(ctx, name, batch)
		if err != nil {
			return nil, err
		}
		maps.Copy(secrets, opened)
	}
	return secrets, nil
}

func (c *Client) decryptBatch(ctx context.Context, name stack.Name, ciphertexts []string) (stream.Secrets, error) {
	type batchAnswer struct{ Plaintexts stream.Secrets }
	request := rawjson.Members(nil).Set("ciphertexts", rawjson.Encode(ciphertexts)).Text()
	answer, err := call[batchAnswer](ctx, c, http.MethodPost, pathOf(name)+"/batch-decrypt", request)
	// One ciphertext that does not open fails the whole batch, and older servers have no batches.
	if hasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
		return c.decryptEach(ctx, name, ciphertexts)
	}
	return answer.Plaintexts, err
}

func (c *Client) decryptEach(ctx context.Context, name stack.Name, ciphertexts []string) (stream.Secrets, error) {
	secrets := stream.Secrets{}
	for _, ciphertext := range ciphertexts {
		request := rawjson.Members(nil).Set("ciphertext", rawjson.Encode(ciphertext)).Text()
		answer, err := call[struct{ Plaintext []byte }](ctx, c, http.MethodPost, pathOf(name)+"/decrypt", request)
		if hasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		secrets[ciphertext] = answer.Plaintext
	}
	return secrets, nil
}

// Encrypt returns, by each old ciphertext, the same secret under a stack's key.
func (c *Client) Encrypt(ctx context.Context, name stack.Name, secrets stream.Secrets) (map[string]string, error) {
	byOld := map[string]string{}
	for old, plain := range secrets {
		request := rawjson.Members(nil).Set("plaintext", rawjson.Encode(plain)).Text()
		answer, err := call[struct{ Ciphertext string }](ctx, c, http.MethodPost, pathOf(name)+"/encrypt", request)
		if err != nil {
			return nil, err
		}
		byOld[old] = answer.Ciphertext
	}
	return byOld, nil
}
