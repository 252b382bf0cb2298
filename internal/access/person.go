package access

import (
	"context"
	"fmt"
	"net/url"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/identity"
)

// BeginSignOn returns where to send a person's browser, and what the browser must keep until it comes back to callback.
func (s *Service) BeginSignOn(
	ctx context.Context, client identity.Client, callback string, prompt identity.Prompt,
) (string, identity.Attempt, error) {
	now, err := s.db.Now(ctx)
	if err != nil {
		return "", identity.Attempt{}, err
	}
	return s.issuers.Begin(ctx, client, callback, prompt, now)
}

// SignOn is a person's return from the identity provider.
type SignOn struct {
	Client   identity.Client
	Callback string
	Attempt  identity.Attempt
	Answer   url.Values
}

// FinishSignOn returns a session. The person's groups replace those that the person's tokens had.
func (s *Service) FinishSignOn(ctx context.Context, signOn SignOn, from audit.Actor) (Minted, error) {
	session, err := s.finishSignOn(ctx, signOn, from)
	return session, s.countFailure(ctx, from, err)
}

func (s *Service) finishSignOn(ctx context.Context, signOn SignOn, from audit.Actor) (Minted, error) {
	now, err := s.db.Now(ctx)
	if err != nil {
		return Minted{}, err
	}
	person, err := s.issuers.Finish(ctx, signOn.Client, signOn.Callback, signOn.Attempt, signOn.Answer, now)
	if err != nil {
		return Minted{}, err
	}
	user, err := auth.NewPerson(person.Name, person.Groups, now)
	if err != nil {
		return Minted{}, err
	}
	session := mint(auth.Token{
		Kind: auth.Session, User: user.Name, Subjects: []auth.Subject{auth.UserSubject(user.Name)},
		CreatedBy: user.Name,
	}, string(auth.Session))
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		token := session.Token
		token.ExpiresAt = store.Now.Add(sessionTime)
		added := adding(token, store.Now)
		added.Accounts.Added.Users = []auth.User{user}
		added.Detail = fmt.Sprintf("from %s, groups %q", signOn.Client.Issuer, user.Groups)
		return added, nil
	}
	return s.commitToken(ctx, auth.Caller{Actor: session.Actor(from)}, change.SignIn, session, decide)
}
