package soak_test

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server/servertest"
)

// tryToken makes a token, uses it, and revokes every other one. The check uses each once more.
func (u *user) tryToken(l *lane) {
	defer u.asked()
	name := fmt.Sprint(l.name, "-token-", u.mark())
	made := u.server().Post(client.Root+"/tokens", fmt.Sprintf(`{"name":%q,"role":"reader","on":"*"}`, name))
	var token client.Token
	if resultOf(made) != done || json.Unmarshal([]byte(made.Body), &token) != nil {
		return
	}
	s := &stack{name: name, token: token.Secret}
	l.mutex.Lock()
	l.tokens = append(l.tokens, s)
	l.mutex.Unlock()
	s.useToken(u.id, u.server())
	// A revocation takes effect before it is durable, so one that was not acknowledged may hold only until a failover.
	if u.random.IntN(2) == 0 && s.revokeToken(u.id, u.server()) == done {
		s.useToken(u.id, u.server())
	}
}

func (s *stack) useToken(by int, server servertest.Client) {
	s.record(by, request{Verb: read}, func() (servertest.Response, string) {
		response := server.As(s.token).Get("/api/user")
		// A client that has failed too often gets 429 in place of 401.
		if response.Status == http.StatusUnauthorized || response.Status == http.StatusTooManyRequests {
			return servertest.Response{Status: http.StatusOK}, revoked
		}
		return response, ""
	})
}

func (s *stack) revokeToken(by int, server servertest.Client) result {
	return s.record(by, request{Verb: revoke}, func() (servertest.Response, string) {
		response := server.Do(http.MethodDelete, client.Root+"/tokens/"+s.name, "")
		var answer client.Revoked
		if json.Unmarshal([]byte(response.Body), &answer) == nil && len(answer.Warnings) > 0 {
			response.Status = http.StatusServiceUnavailable // The server has said that it may not last.
		}
		return response, ""
	})
}
