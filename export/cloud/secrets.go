package cloud

import (
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/internal/catalog"
)

const secretsPerRequest = 1000

// Decrypt returns those of the ciphertexts that open with a stack's key.
func (c *Client) Decrypt(ctx context.Context, name catalog.Name, ciphertexts []string) (stream.Secrets, error) {
	secrets := stream.Secrets{}
	ciphertexts = slices.DeleteFunc(slices.Clone(ciphertexts), func(ciphertext string) bool {
		_, err := base64.StdEncoding.DecodeString(ciphertext)
		return err != nil
	})
	for batch := range slices.Chunk(ciphertexts, secretsPerRequest) {
		request := rawjson.Members(nil).Set("ciphertexts", rawjson.Encode(batch)).Text()
		answer, err := call[struct{ Plaintexts stream.Secrets }](ctx, c, http.MethodPost, pathOf(name)+"/batch-decrypt", request)
		// One that does not open fails the whole batch, and older servers have no batches.
		if hasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
			answer.Plaintexts, err = c.decryptEach(ctx, name, batch)
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(secrets, answer.Plaintexts)
	}
	return secrets, nil
}

func (c *Client) decryptEach(ctx context.Context, name catalog.Name, ciphertexts []string) (stream.Secrets, error) {
	secrets := stream.Secrets{}
	for _, ciphertext := range ciphertexts {
		request := rawjson.Members(nil).Set("ciphertext", rawjson.Encode(ciphertext)).Text()
		switch answer, err := call[struct{ Plaintext []byte }](ctx, c, http.MethodPost, pathOf(name)+"/decrypt", request); {
		case hasStatus(err, http.StatusBadRequest, http.StatusNotFound):
		case err != nil:
			return nil, err
		default:
			secrets[ciphertext] = answer.Plaintext
		}
	}
	return secrets, nil
}
