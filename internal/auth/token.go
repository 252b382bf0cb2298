package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// TokenPrefix lets secret scanners recognise a token.
const TokenPrefix = "stk_"

// NewSecret returns 130 random bits as text.
func NewSecret() string { return TokenPrefix + strings.ToLower(rand.Text()) }

// SecretFrom returns the same secret for the same seed, which must be a secret itself.
func SecretFrom(seed []byte) string {
	const length = 26
	sum := sha256.Sum256(seed)
	return TokenPrefix + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:length])
}

// Hash is all that is stored of a secret. Secrets are random, so a slow hash would add nothing.
func Hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// A Kind says how a token came about. Its text is stored format.
type Kind string

// The kinds of token.
const (
	Machine  Kind = "machine"  // made by an admin, with grants of its own
	Former   Kind = "former"   // a machine token's secret from before a rotation
	Job      Kind = "job"      // for a CI job that a trust rule matched
	Personal Kind = "personal" // acts as whoever made it
	Session  Kind = "session"  // a browser's sign-in
	Code     Kind = "code"     // what a browser hands to `terraform login`, to exchange for a personal token
	Offered  Kind = "offered"  // what a browser hands to `pulumi login`, which becomes personal with its first use
)

// HandoverTime is how long a program has to take what a browser hands it. The program may have exited.
const HandoverTime = 5 * time.Minute

// A Token is all that is stored of one. Its JSON is stored format, in backups.
type Token struct {
	ID   uuid.UUID `json:"id"`
	Hash []byte    `json:"hash"`
	Name string    `json:"name"`
	Kind Kind      `json:"kind"`
	// User is who the audit log, locks and versions name. Subjects are whose grants the token has.
	User     string    `json:"user"`
	Subjects []Subject `json:"subjects"`
	// Parent is the token that this one was made with, and ends with.
	Parent     uuid.UUID `json:"parent,omitzero"`
	Note       string    `json:"note,omitempty"`
	CreatedBy  string    `json:"createdBy"`
	CreatedAt  time.Time `json:"createdAt"`
	ExpiresAt  time.Time `json:"expiresAt,omitzero"`
	LastUsedAt time.Time `json:"lastUsedAt,omitzero"`
	RevokedAt  time.Time `json:"revokedAt,omitzero"`

	// Suspended is set while the store is in doubt whether the token has been revoked.
	Suspended bool `json:"suspended,omitempty"`
	// FromEnvironment is set, once the secret has been seen, for [EnvironmentToken] and the tokens made with it.
	FromEnvironment bool `json:"-"`
}

// lastsAt reports whether the token is good at a time, and is neither a job's nor a session's.
func (t Token) lastsAt(now time.Time) bool {
	return t.RevokedAt.IsZero() && !t.Expired(now) && (t.Kind == Machine || t.Kind == Former || t.Kind == Personal)
}

// Expired reports whether the token's time is up.
func (t Token) Expired(now time.Time) bool {
	if t.Kind == Offered && now.Sub(t.CreatedAt) >= HandoverTime {
		return true
	}
	return !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt)
}

// IsInHandover reports whether a browser has made the token for a program, which has not taken it yet.
func (t Token) IsInHandover() bool { return t.Kind == Code || t.Kind == Offered }

// CheckNotRevoked fails for a token that has been revoked.
func (t Token) CheckNotRevoked() error {
	if t.RevokedAt.IsZero() {
		return nil
	}
	return fault.Unauthenticated.Errorf("the token %s was revoked at %s", t.Name, t.RevokedAt.Format(time.RFC3339))
}

// IsOwned tells a token that acts as its maker from one that stands by itself.
func (t Token) IsOwned() bool { return t.Kind == Personal || t.Kind == Offered || t.IsBrowsers() }

// IsBrowsers reports whether the token is good only for the step that it was made for, and not for a client.
func (t Token) IsBrowsers() bool { return t.Kind == Session || t.Kind == Code }

// IsPersons reports whether the token has a user's grants.
func (t Token) IsPersons() bool { return slices.ContainsFunc(t.Subjects, Subject.isUser) }

// Actor adds the token's holder to a request's address and ID.
func (t Token) Actor(from audit.Actor) audit.Actor {
	from.User = t.User
	from.Token = t.Name
	return from
}

//nolint:gosec // names of columns
const tokenColumns = `id, hash, name, kind, user_name, subjects, parent_id, note, created_by, created_at, expires_at,
	last_used_at, revoked_at, suspended`

func tokenFields(t *Token) []any {
	return []any{
		&t.ID, &t.Hash, &t.Name, &t.Kind, &t.User, catalog.JSON(&t.Subjects), &t.Parent, &t.Note, &t.CreatedBy,
		&t.CreatedAt, &t.ExpiresAt, &t.LastUsedAt, &t.RevokedAt, &t.Suspended,
	}
}

func findToken(ctx context.Context, q catalog.Querier, condition string, args ...any) (Token, bool, error) {
	return catalog.One(ctx, q, tokenFields, `SELECT `+tokenColumns+` FROM tokens WHERE `+condition, args...)
}

func findTokens(ctx context.Context, q catalog.Querier, condition string, args ...any) ([]Token, error) {
	return catalog.All(ctx, q, tokenFields,
		`SELECT `+tokenColumns+` FROM tokens WHERE `+condition+` ORDER BY name, created_at`, args...)
}

// TokenByID returns a token, revoked or not, and whether there is one.
func TokenByID(ctx context.Context, q catalog.Querier, id uuid.UUID) (Token, bool, error) {
	return findToken(ctx, q, `id = $1`, id)
}

// ReadingTokenByHash returns the step that reads the token, revoked or not, that has one of two hashes, if any.
func ReadingTokenByHash(token **Token, one, other []byte) catalog.Step {
	return catalog.ReadingIfAny(token, tokenFields,
		catalog.NewStatement(`SELECT `+tokenColumns+` FROM tokens WHERE hash IN ($1, $2)`, one, other))
}

// TokenByName returns the token of that name which is not revoked, and whether there is one.
func TokenByName(ctx context.Context, q catalog.Querier, name string) (Token, bool, error) {
	return findToken(ctx, q, `name = $1 AND revoked_at IS NULL`, name)
}

// ValidTokens returns the tokens that are not revoked. Some may have expired.
func ValidTokens(ctx context.Context, q catalog.Querier) ([]Token, error) {
	return findTokens(ctx, q, `revoked_at IS NULL`)
}

// CheckJobNotRevoked fails if a token that came of the JWT with this ID has been revoked. That revokes the JWT too, or
// the job would simply come back.
func CheckJobNotRevoked(ctx context.Context, q catalog.Querier, jwt uuid.UUID) error {
	token, _, err := findToken(ctx, q, `(id = $1 OR parent_id = $1) AND kind = $2 AND revoked_at IS NOT NULL`, jwt, Job)
	if err != nil {
		return err
	}
	return token.CheckNotRevoked()
}

// NoteUse stores when a token was last used. That is bookkeeping, and no change to the store.
func NoteUse(ctx context.Context, db *catalog.DB, token uuid.UUID) error {
	return db.Exec(ctx, `UPDATE tokens SET last_used_at = $2 WHERE id = $1`, token, catalog.TxTime{})
}

// SpentTokens returns the tokens that had expired at a time and hold no lock, apart from machine and personal ones.
func SpentTokens(ctx context.Context, q catalog.Querier, at time.Time) (map[uuid.UUID]bool, error) {
	expired, err := catalog.Values[uuid.UUID](ctx, q,
		`SELECT id FROM tokens WHERE kind IN ($1, $2, $3, $4, $5) AND expires_at <= $6`,
		Job, Session, Code, Offered, Former, at)
	if err != nil {
		return nil, err
	}
	spent := make(map[uuid.UUID]bool, len(expired))
	for _, id := range expired {
		spent[id] = true
	}
	held, err := locks.All(ctx, q)
	for _, lock := range held {
		delete(spent, lock.Token)
	}
	return spent, err
}

// LockedStacks returns the stacks whose lock was taken with the token.
func (t Token) LockedStacks(ctx context.Context, q catalog.Querier) ([]stack.Name, error) {
	var held []locks.Named
	err := q.Run(ctx, locks.ReadingTakenWith(&held, t.ID))
	var names []stack.Name
	for _, lock := range held {
		names = append(names, lock.Name)
	}
	return names, err
}

// dependants returns the tokens that were made with this one, and for a job all that came of the same JWT.
func (t Token) dependants(ctx context.Context, q catalog.Querier) ([]Token, error) {
	if t.Kind == Job && t.Parent != uuid.Nil {
		return findTokens(ctx, q, `(parent_id IN ($1, $2) OR id = $2) AND revoked_at IS NULL`, t.ID, t.Parent)
	}
	return findTokens(ctx, q, `parent_id = $1 AND revoked_at IS NULL`, t.ID)
}
