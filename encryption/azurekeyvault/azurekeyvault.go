// Package azurekeyvault wraps the root key with an RSA key in Azure Key Vault.
package azurekeyvault

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/azureerror"
	"github.com/statekeep/statekeep/internal/fault"
)

// Scheme starts this provider's URLs.
const Scheme = "azurekeyvault://"

var (
	// keyPlace has the vault's host, the key's name and perhaps its version.
	keyPlace   = regexp.MustCompile(`^([\w.-]+\.[\w.-]+)/keys/([\w-]+)(?:/(\w+))?/?$`)
	algorithms = []azkeys.EncryptionAlgorithm{azkeys.EncryptionAlgorithmRSAOAEP256, azkeys.EncryptionAlgorithmRSAOAEP}
)

// Provider is one key in a vault.
type Provider struct {
	url, key string
	// version is empty for the newest.
	version   string
	algorithm azkeys.EncryptionAlgorithm
	client    *azkeys.Client
}

// Open reads azurekeyvault://VAULT.vault.azure.net/keys/KEY[/VERSION], with the credentials that Azure's SDK finds.
func Open(address string) (*Provider, error) {
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, explain(err)
	}
	return OpenWith(address, credential, nil)
}

// OpenWith is [Open] with other credentials or another transport.
func OpenWith(address string, credential azcore.TokenCredential, options *azkeys.ClientOptions) (*Provider, error) {
	place, rawQuery, _ := strings.Cut(strings.TrimPrefix(address, Scheme), "?")
	parts := keyPlace.FindStringSubmatch(place)
	query, err := url.ParseQuery(rawQuery)
	if err != nil || parts == nil {
		return nil, fault.Invalid.Errorf("a Key Vault URL looks like azurekeyvault://VAULT.vault.azure.net/keys/KEY")
	}
	algorithm := cmp.Or(azkeys.EncryptionAlgorithm(query.Get("algorithm")), algorithms[0])
	query.Del("algorithm")
	if len(query) > 0 || !slices.Contains(algorithms, algorithm) {
		return nil, fault.Invalid.Errorf("a Key Vault URL takes only algorithm, which is one of %s", algorithms)
	}
	client, err := azkeys.NewClient("https://"+parts[1], credential, options)
	if err != nil {
		return nil, err
	}
	return &Provider{url: address, key: parts[2], version: parts[3], algorithm: algorithm, client: client}, nil
}

// URL implements encryption.Provider.
func (p *Provider) URL() string { return p.url }

// Wrap implements encryption.Provider. The result starts with the key's version and the algorithm: unlike other
// services, Key Vault finds neither in a ciphertext, so its own rotation would lock the store.
func (p *Provider) Wrap(ctx context.Context, key []byte, label string) ([]byte, error) {
	request := azkeys.KeyOperationParameters{Algorithm: &p.algorithm, Value: slices.Concat(key, bindingOf(label))}
	answer, err := p.client.Encrypt(ctx, p.key, p.version, request, nil)
	if err != nil {
		return nil, explain(err)
	}
	if answer.KID == nil || answer.KID.Version() == "" {
		return nil, errors.New("the vault did not say which version of the key it used")
	}
	header := fmt.Appendf(nil, "%s %s\n", answer.KID.Version(), p.algorithm)
	return append(header, answer.Result...), nil
}

// Unwrap implements encryption.Provider.
func (p *Provider) Unwrap(ctx context.Context, wrapped []byte, label string) ([]byte, error) {
	header, ciphertext, _ := bytes.Cut(wrapped, []byte("\n"))
	version, algorithm, isOurs := strings.Cut(string(header), " ")
	if !isOurs {
		return nil, errors.New("it was not wrapped by Azure Key Vault")
	}
	request := azkeys.KeyOperationParameters{Algorithm: new(azkeys.EncryptionAlgorithm(algorithm)), Value: ciphertext}
	answer, err := p.client.Decrypt(ctx, p.key, version, request, nil)
	if isGone(err) {
		return nil, encryption.VersionGone("version "+version, "enable that version, or recover the key", explain(err))
	}
	if err != nil {
		return nil, explain(err)
	}
	key, isBound := bytes.CutSuffix(answer.Result, bindingOf(label))
	if !isBound {
		return nil, errors.New("it was wrapped for another purpose")
	}
	return key, nil
}

// bindingOf returns what is encrypted along with a key, since RSA takes no associated data here.
func bindingOf(label string) []byte {
	digest := sha256.Sum256([]byte(label))
	return digest[:]
}

// A refusal is the body of the vault's answer to a call that failed.
type refusal struct {
	Error struct {
		Code, Message string
		InnerError    struct{ Code string }
	}
}

func refusalIn(err error) refusal {
	var said refusal
	if answer, answered := errors.AsType[*azcore.ResponseError](err); answered {
		said.Error.Code = answer.ErrorCode
		_ = runtime.UnmarshalAsJSON(answer.RawResponse, &said) // Without a body, the code must do.
	}
	return said
}

func isGone(err error) bool {
	said := refusalIn(err).Error
	return said.Code == "KeyNotFound" || said.InnerError.Code == "KeyDisabled"
}

func explain(err error) error {
	if _, isDenied := azureerror.OfSignIn(err); isDenied {
		return fmt.Errorf("give this program an identity in Entra, as with AZURE_TENANT_ID, AZURE_CLIENT_ID and "+
			"AZURE_CLIENT_SECRET: %w", azureerror.OneLine(err))
	}
	if message := refusalIn(err).Error.Message; message != "" {
		return fmt.Errorf("%w: %.400s", azureerror.OneLine(err), strings.Join(strings.Fields(message), " "))
	}
	return azureerror.OneLine(err)
}
