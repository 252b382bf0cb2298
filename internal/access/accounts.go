package access

import (
	"context"
	"time"

	"github.com/statekeep/statekeep/internal/catalog"
)

// Accounts are all who may use a store. Their JSON is stored format, in backups.
type Accounts struct {
	Users  []User  `json:"users"`
	Tokens []Token `json:"tokens"`
}

// A User is a row of users.
type User struct {
	Name      string    `json:"name"`
	Admin     bool      `json:"admin"`
	CreatedAt time.Time `json:"createdAt"`
}

// A Token is all that is stored of one.
type Token struct {
	Hash      []byte    `json:"hash"`
	Name      string    `json:"name"`
	User      string    `json:"user"`
	CreatedAt time.Time `json:"createdAt"`
}

// ReadAccounts returns a store's accounts.
func ReadAccounts(ctx context.Context, db *catalog.DB) (accounts Accounts, _ error) {
	err := db.Snapshot(ctx, func(q catalog.Querier) (err error) {
		accounts.Users, err = catalog.All(ctx, q, func(u *User) []any { return []any{&u.Name, &u.Admin, &u.CreatedAt} },
			`SELECT name, admin, created_at FROM users ORDER BY name`)
		if err != nil {
			return err
		}
		accounts.Tokens, err = catalog.All(ctx, q, func(t *Token) []any { return []any{&t.Hash, &t.Name, &t.User, &t.CreatedAt} },
			`SELECT hash, name, user_name, created_at FROM tokens ORDER BY name`)
		return err
	})
	return accounts, err
}

// Install adds the accounts to those that a store has.
func (a Accounts) Install(ctx context.Context, tx *catalog.Tx) error {
	for _, u := range a.Users {
		err := tx.Exec(ctx, `INSERT INTO users (name, admin, created_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, u.Name, u.Admin, u.CreatedAt)
		if err != nil {
			return err
		}
	}
	for _, t := range a.Tokens {
		err := tx.Exec(ctx, `INSERT INTO tokens (hash, name, user_name, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			t.Hash, t.Name, t.User, t.CreatedAt)
		if err != nil {
			return err
		}
	}
	return nil
}
