package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// longestRest bounds a receiver's Retry-After, so that an event still has several attempts before it is given up.
const longestRest = 24 * time.Hour

// A refusal is a receiver's answer other than success.
type refusal struct {
	status int
	format Format
	// rest is how long the receiver wants to hear nothing at all, or 0.
	rest time.Duration
}

func (r refusal) Error() string {
	text := fmt.Sprintf("the receiver answered %d %s", r.status, http.StatusText(r.status))
	switch {
	case r.rest > 0:
		return fmt.Sprintf("%s, and gets nothing for %s", text, r.rest.Round(time.Second))
	case r.status == http.StatusBadRequest && r.format == Signed:
		return text + " (if it is a chat tool, add the webhook again with --format)"
	default:
		return text
	}
}

// send returns an error that holds nothing of the URL's path, nor of the answer's body.
func (s *Service) send(ctx context.Context, hook Hook, d Delivery) error {
	endpoint, err := s.endpointOf(ctx, hook)
	if err != nil {
		return err
	}
	request, err := endpoint.requestFor(ctx, d)
	if err != nil {
		return withoutURL(err)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	return refusal{status: response.StatusCode, format: endpoint.Format, rest: restAfter(response)}
}

func (e Endpoint) requestFor(ctx context.Context, d Delivery) (*http.Request, error) {
	body, err := e.Format.render(d.Body)
	if err != nil {
		return nil, err
	}
	signer, err := standardwebhooks.NewWebhook(e.Secret)
	if err != nil {
		return nil, err
	}
	id := "msg_" + d.ID.String()
	now := time.Now() // The receiver goes by the real time.
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Statekeep")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return request, nil
}

// restAfter reads Retry-After, which is seconds or a date. A 429 without one asks for a rest all the same.
func restAfter(response *http.Response) time.Duration {
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return boundedRest(time.Duration(seconds) * time.Second)
	}
	if date, err := http.ParseTime(header); err == nil {
		return boundedRest(time.Until(date))
	}
	if response.StatusCode == http.StatusTooManyRequests {
		return firstRetry
	}
	return 0
}

func boundedRest(rest time.Duration) time.Duration { return min(max(rest, time.Second), longestRest) }

func withoutURL(err error) error {
	if failure, is := errors.AsType[*url.Error](err); is {
		return failure.Err
	}
	return err
}
