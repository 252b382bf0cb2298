package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strings"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
)

// tokenPrefix lets secret scanners recognise a token.
const tokenPrefix = "stk_"

// NewToken returns 130 random bits as text.
func NewToken() string { return tokenPrefix + strings.ToLower(rand.Text()) }

// Hash is all that is stored of a token. Tokens are random, so a slow hash would add nothing.
func Hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// EnsureAdmin returns a first token for the admin if the store has no admin yet, and otherwise the empty string.
// Of several servers that start together, one gets the token.
func (s *Service) EnsureAdmin(ctx context.Context, by audit.Actor) (token string, _ error) {
	if s.adminHash != nil {
		return "", nil
	}
	err := s.db.Write(ctx, func(tx *catalog.Tx) error {
		isNew, err := addAdmin(ctx, tx)
		if err == nil && isNew {
			token, err = addAdminToken(ctx, tx, by)
		}
		return err
	})
	return token, err
}

// NewAdminToken returns one more token for the admin. It is for someone who holds the store and its key.
func (s *Service) NewAdminToken(ctx context.Context, by audit.Actor) (token string, _ error) {
	err := s.db.Write(ctx, func(tx *catalog.Tx) (err error) {
		if _, err = addAdmin(ctx, tx); err == nil {
			token, err = addAdminToken(ctx, tx, by)
		}
		return err
	})
	return token, err
}

func addAdmin(ctx context.Context, tx *catalog.Tx) (isNew bool, _ error) {
	return tx.Changed(ctx, `INSERT INTO users (name, admin, created_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		AdminUser, true, tx.Now)
}

func addAdminToken(ctx context.Context, tx *catalog.Tx, by audit.Actor) (string, error) {
	token, name := NewToken(), AdminUser+"-"+strings.ToLower(rand.Text()[:8])
	err := tx.Exec(ctx, `INSERT INTO tokens (hash, name, user_name, created_at) VALUES ($1, $2, $3, $4)`,
		Hash(token), name, AdminUser, tx.Now)
	if err != nil {
		return "", err
	}
	return token, audit.Record(ctx, tx, audit.Entry{Actor: by, Action: audit.CreateToken, Detail: name})
}
