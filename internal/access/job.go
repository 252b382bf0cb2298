package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/identity"
)

const (
	usualJobTime   = 2 * time.Hour // as the Pulumi CLI asks
	longestJobTime = 12 * time.Hour
)

// A job is a JWT that was verified, and the rules that it met.
type job struct {
	// id is the same for each use of the JWT.
	id     uuid.UUID
	claims identity.Claims
	rules  []auth.Rule
}

// verifyJob contacts no issuer that a rule does not name.
func (s *Service) verifyJob(ctx context.Context, jwt string, peeked identity.Unverified, now time.Time) (job, error) {
	id := uuid.UUID(auth.Hash(string(peeked.Payload))[:16])
	if err := auth.CheckJobNotRevoked(ctx, s.db, id); err != nil {
		return job{}, err
	}
	rules, err := auth.AllRules(ctx, s.db)
	if err != nil {
		return job{}, err
	}
	rules = slices.DeleteFunc(rules, func(r auth.Rule) bool { return r.Issuer != peeked.Issuer })
	if len(rules) == 0 {
		return job{}, fault.Unauthenticated.Errorf("no trust rule has the issuer %.200q", peeked.Issuer)
	}
	claims, err := s.issuers.Verify(ctx, peeked.Issuer, jwt, now)
	if err != nil {
		return job{}, err
	}
	rules = slices.DeleteFunc(rules, func(r auth.Rule) bool { return !slices.Contains(claims.Audience, r.Audience) })
	if len(rules) == 0 {
		return job{}, fault.Unauthenticated.Errorf("no trust rule for %s has the OIDC token's audience %.200q",
			peeked.Issuer, strings.Join(claims.Audience, " "))
	}
	rules = slices.DeleteFunc(rules, func(r auth.Rule) bool { return !r.MatchesClaims(claims) })
	if len(rules) == 0 {
		return job{}, fault.Unauthenticated.Errorf(
			"no trust rule matches the claims of the OIDC token, whose subject is %.300q", claims.Subject)
	}
	suspension := rules[0].CheckNotSuspended()
	rules = slices.DeleteFunc(rules, func(r auth.Rule) bool { return r.Suspended })
	if len(rules) == 0 {
		return job{}, suspension
	}
	return job{id: id, claims: claims, rules: rules}, nil
}

// mint returns a new token for the job, without its times.
func (j job) mint() Minted {
	first := j.rules[0].Name
	token := auth.Token{
		Kind: auth.Job, User: auth.JobPrefix + j.claims.Subject, CreatedBy: string(auth.TrustSubject(first)),
	}
	if !auth.IsLine(j.claims.Subject) {
		token.User = auth.JobPrefix + first
	}
	for _, rule := range j.rules {
		token.Subjects = append(token.Subjects, auth.TrustSubject(rule.Name))
	}
	return mint(token, first)
}

// signIn returns the change that stores the job's token. It looks at the job's rules and revocations again, so that no
// removal or revocation can miss the token.
func (j job) signIn(ctx context.Context, store change.CurrentStore, token auth.Token) (change.StoreChange, error) {
	if err := auth.CheckJobNotRevoked(ctx, store.Catalog, j.id); err != nil {
		return change.StoreChange{}, err
	}
	for _, met := range j.rules {
		rule, _, err := auth.RuleByName(ctx, store.Catalog, met.Name)
		if err != nil {
			return change.StoreChange{}, err
		}
		if !rule.CreatedAt.Equal(met.CreatedAt) || rule.Suspended {
			return change.StoreChange{}, fault.Unavailable.Errorf("the trust rules have just changed: try again")
		}
	}
	added := adding(token, store.Now)
	added.Detail = fmt.Sprintf("by %s from %s", token.Subjects, j.claims.Issuer)
	return added, nil
}

// admitJWT stores a JWT as a token, the first time that it is used as one. From then on the token needs no issuer, so
// it can finish with a lock after it has expired or its key is gone, and it can be revoked.
func (s *Service) admitJWT(
	ctx context.Context, jwt string, peeked identity.Unverified, from audit.Actor, now time.Time,
) (auth.Token, error) {
	j, err := s.verifyJob(ctx, jwt, peeked, now)
	if err != nil {
		return auth.Token{}, err
	}
	token := j.mint().Token
	token.ID = j.id
	token.Hash = auth.Hash(jwt)
	token.ExpiresAt = j.claims.Expiry.UTC()
	token.LastUsedAt = now
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		_, isKnown, err := auth.TokenByID(ctx, store.Catalog, j.id)
		if err != nil || isKnown {
			return change.StoreChange{}, err
		}
		return j.signIn(ctx, store, token)
	}
	by := auth.Caller{Actor: token.Actor(from)}
	if _, err := s.committer.CommitStore(ctx, by, change.SignIn, decide); err != nil {
		return auth.Token{}, err
	}
	stored, _, err := auth.TokenByID(ctx, s.db, j.id) // Another request may have been first.
	return stored, err
}

// An Exchange asks for a token in return for a CI job's JWT.
type Exchange struct {
	JWT string
	// Org, unless empty, is where the job means to work.
	Org string
	// Lifetime is cut to the limit. With 0 it is the usual one.
	Lifetime time.Duration
}

// Exchange returns a token that can outlast the JWT.
func (s *Service) Exchange(ctx context.Context, request Exchange, from audit.Actor) (Minted, error) {
	minted, err := s.exchange(ctx, request, from)
	return minted, s.countFailure(ctx, from, err)
}

func (s *Service) exchange(ctx context.Context, request Exchange, from audit.Actor) (Minted, error) {
	peeked, isJWT := identity.Peek(request.JWT)
	if !isJWT {
		return Minted{}, fault.Unauthenticated.Errorf("the OIDC token is not a JWT")
	}
	now, err := s.db.Now(ctx)
	if err != nil {
		return Minted{}, err
	}
	j, err := s.verifyJob(ctx, request.JWT, peeked, now)
	if err != nil {
		return Minted{}, err
	}
	minted := j.mint()
	minted.Parent = j.id // The parent has a row only if the JWT is used as a token too.
	grants, err := minted.Grants(ctx, s.db)
	if err != nil {
		return Minted{}, err
	}
	if request.Org != "" && !auth.Reach(grants, request.Org) {
		return Minted{}, fault.Unauthenticated.Errorf("%s has no role in the org %.100q: check --oidc-org",
			minted.Subjects, request.Org)
	}
	lifetime := min(cmp.Or(request.Lifetime, usualJobTime), longestJobTime)
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		token := minted.Token
		token.ExpiresAt = store.Now.Add(lifetime)
		return j.signIn(ctx, store, token)
	}
	return s.commitToken(ctx, auth.Caller{Actor: minted.Actor(from)}, change.SignIn, minted, decide)
}
