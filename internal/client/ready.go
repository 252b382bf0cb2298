package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// ErrNoAnswer means that a server could not be reached.
var ErrNoAnswer = errors.New("no server answers")

// CheckReady asks /readyz of a server on this machine. It sends no token, and accepts any certificate.
func CheckReady(ctx context.Context, serverURL string) error {
	//nolint:gosec // The certificate is for the server's public name, and no secret is sent.
	anyCertificate := &tls.Config{InsecureSkipVerify: true}
	local := &http.Client{
		Timeout:   10 * time.Second,
		Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: anyCertificate},
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, serverURL+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := local.Do(request)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		message := messageOf(response)
		return fmt.Errorf("%s: %s", serverURL, cmp.Or(message, response.Status))
	}
	return nil
}
