package web

import (
	"errors"
	"net/http"

	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// ErrMethod is the cause of an error about a method that a path does not take.
var ErrMethod = errors.New("method not allowed")

// StatusOf is the one map from errors to statuses.
func StatusOf(err error) int {
	switch fault.KindOf(err) {
	case fault.Invalid:
		if errors.Is(err, ErrMethod) {
			return http.StatusMethodNotAllowed
		}
		return http.StatusBadRequest
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.Unauthenticated:
		return http.StatusUnauthorized
	case fault.TooMany:
		return http.StatusTooManyRequests
	case fault.Forbidden:
		return http.StatusForbidden
	case fault.NotFound:
		return http.StatusNotFound
	case fault.Gone:
		return http.StatusGone
	case fault.Conflict:
		return http.StatusConflict
	case fault.Blocked, fault.Restricted:
		return http.StatusPreconditionFailed
	case fault.Unavailable, fault.Transient:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// NoteFailure adds to the request's log line. The message of a refusal can quote the request, so only the refusal's
// kind is logged.
func (x *Exchange) NoteFailure(err error) {
	zerolog.Ctx(x.Context()).UpdateContext(func(line zerolog.Context) zerolog.Context {
		if StatusOf(err) >= http.StatusInternalServerError {
			return line.Err(err)
		}
		return line.Str("refusal", string(fault.KindOf(err)))
	})
	if errors.Is(err, fault.Blocked) {
		zerolog.Ctx(x.Context()).Error().Msg("a damaged update holds up this stack")
	}
}

// FailWithJSON answers in Pulumi's error shape, which our own API shares. The CLI goes by the code in the body.
func FailWithJSON(x *Exchange, status int, err error) {
	x.Answer(status, rawjson.Encode(struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}{status, fault.Message(err)}))
}

// FailWithOAuth answers in OAuth's shape, which the clients print as it is.
func FailWithOAuth(x *Exchange, status int, err error) {
	code := "invalid_request"
	switch {
	case status >= http.StatusInternalServerError:
		code = "temporarily_unavailable"
	case status != http.StatusBadRequest:
		code = "invalid_grant"
	}
	x.Answer(status, rawjson.Encode(struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}{code, fault.Message(err)}))
}
