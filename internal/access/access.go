// Package access holds the use cases about who may use a store: signing in, and managing tokens, grants, trust in CI
// issuers and webhooks. It also serves the audit log. Package auth has the rules and the tables.
package access

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/identity"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/webhook"
)

// Service runs the use cases on one store.
type Service struct {
	db        *catalog.DB
	ledger    *ledger.Ledger
	webhooks  *webhook.Service
	committer *change.Committer
	// adminHash is of a token that is set from outside and never stored, so that unsetting it revokes it.
	adminHash []byte
	issuers   identity.Issuers
	failures  *failures
}

// New returns the service. adminToken, unless empty, is accepted as the admin's.
func New(
	db *catalog.DB, ledger *ledger.Ledger, webhooks *webhook.Service, committer *change.Committer, adminToken string,
) *Service {
	service := &Service{db: db, ledger: ledger, webhooks: webhooks, committer: committer, failures: newFailures()}
	if adminToken != "" {
		service.adminHash = auth.Hash(adminToken)
	}
	return service
}

// admit comes before a listing, with the result of the check of its caller. An old primary must list nothing, and no
// catalog what a failover could still undo.
func (s *Service) admit(ctx context.Context, denial error) error {
	if denial != nil {
		return auth.LogDenial(ctx, s.db, denial)
	}
	if !s.db.CanFailOver() {
		return nil
	}
	if err := s.ledger.Confirm(ctx); err != nil {
		return err
	}
	return s.ledger.Flush(ctx)
}

// CheckUpload is a first check, before a large body is read. Where only that body names the stack, name lacks its last
// part.
func (s *Service) CheckUpload(ctx context.Context, caller auth.Caller, action audit.Action, name stack.Name) error {
	if name.Stack == "" {
		return auth.LogDenial(ctx, s.db, caller.CheckSomewhere(action))
	}
	return auth.Authorize(ctx, s.db, caller, action, name)
}

// Minted is a new token, with the secret that is shown only now.
type Minted struct {
	auth.Token
	Secret string
}

// mint gives a token its ID and secret, and a name made from stem.
func mint(token auth.Token, stem string) Minted {
	secret := auth.NewSecret()
	token.ID = uuid.New()
	token.Hash = auth.Hash(secret)
	token.Name = nameAfter(stem)
	return Minted{Token: token, Secret: secret}
}

// A Seed makes a request for a token safe to repeat: the same seed gives the same token. It must be a secret. Without a
// seed, each request makes a new token.
type Seed []byte

// mintFrom is [mint] for a token that is named after its kind.
func mintFrom(seed Seed, token auth.Token) Minted {
	minted := mint(token, string(token.Kind))
	if seed != nil {
		minted.Secret = auth.SecretFrom(seed)
		minted.Hash = auth.Hash(minted.Secret)
		minted.ID = uuid.NewSHA1(uuid.Nil, minted.Hash)
	}
	return minted
}

// nameAfter makes up a name for a token that was given none.
func nameAfter(stem string) string {
	return fmt.Sprintf("%.53s-%s", stem, strings.ToLower(rand.Text()[:10]))
}

// adding returns the change that stores a token as of now.
func adding(token auth.Token, now time.Time) change.StoreChange {
	token.CreatedAt = now
	return change.StoreChange{Accounts: auth.Edit{Added: auth.Accounts{Tokens: []auth.Token{token}}}}
}

// commitToken commits a decision that may add the minted token, and returns that token as it was stored. The result is
// zero if the decision changed nothing.
func (s *Service) commitToken(
	ctx context.Context, by auth.Caller, op change.Op, minted Minted, decide change.StoreDecision,
) (Minted, error) {
	result, err := s.committer.CommitStore(ctx, by, op, decide)
	if err != nil || !result.Changed {
		return Minted{}, err
	}
	minted.Token = result.Change.Accounts.Added.Tokens[0]
	return minted, nil
}
