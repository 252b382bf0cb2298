package bucket

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"slices"

	"github.com/statekeep/statekeep/internal/fault"
)

// A refusal is an answer other than success, from the bucket's server or from where its credentials come.
type refusal struct {
	// status is 0 where the request could not even be made.
	status  int
	meaning meaning
	// remedy, unless empty, is better than the usual one for the status.
	remedy string
	cause  error
}

func (r *refusal) Error() string { return r.cause.Error() }

func (r *refusal) Unwrap() error { return r.cause }

// A meaning is what a refusal says beyond its status.
type meaning int

const (
	failed meaning = iota
	passing
	noSuchKey
	keyTaken
	// A listing tells whether these two are about the key.
	perhapsNoSuchKey
	perhapsKeyTaken
)

// refusalOf is [cloud.refusalIn] for any error, even nil or one that has been read before.
func refusalOf(c cloud, err error) *refusal {
	if known, isKnown := errors.AsType[*refusal](err); isKnown || err == nil {
		return known
	}
	return c.refusalIn(err)
}

func hasStatus(c cloud, err error, status int) bool {
	refused := refusalOf(c, err)
	return refused != nil && refused.status == status
}

func (s *Store) meaningOf(err error) meaning {
	if refused := refusalOf(s.cloud, err); refused != nil {
		return refused.meaning
	}
	return failed
}

// IsRefusal reports whether a server has refused one object or listing, so that trying again would not help.
func IsRefusal(err error) bool {
	refused, isRefusal := errors.AsType[*refusal](err)
	final := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusConflict}
	return isRefusal && slices.Contains(final, refused.status) && !refused.mayPass()
}

func (s *Store) unavailable(err error) error {
	const message = "the bucket is unavailable"
	refused := refusalOf(s.cloud, err)
	switch {
	case err == nil:
		return nil
	case refused == nil && isOutage(err):
		return fault.Transient.Wrap(err, message)
	case refused == nil:
		return fault.Unavailable.Wrap(err, message)
	case refused.mayPass():
		return fault.Transient.Wrap(refused, message)
	}
	if remedy := cmp.Or(refused.remedy, remedies[refused.status]); remedy != "" {
		return fault.Unavailable.Wrap(refused, "%s (%s)", message, remedy)
	}
	return fault.Unavailable.Wrap(refused, message)
}

const (
	checkCredentials = "check the credentials, and what they may do"
	restoreArchived  = "the object is archived: restore it there first"
)

var remedies = map[int]string{
	http.StatusUnauthorized: checkCredentials,
	http.StatusForbidden:    checkCredentials,
	http.StatusNotFound:     "it does not exist: create it, or check its name",
}

// isOutage is for a request that got no answer, or one that broke off.
func isOutage(err error) bool {
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !isUntrusted && !errors.Is(err, context.Canceled)
}

// mayPass reports whether the same request could succeed later, with nobody changing a setting.
func (r *refusal) mayPass() bool {
	switch r.status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusInsufficientStorage:
		return false
	default:
		return r.status >= http.StatusInternalServerError || r.meaning == passing
	}
}
