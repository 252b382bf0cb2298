package auth

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// A User is the admin, or a person who has signed in. Its JSON is stored format, in backups.
type User struct {
	Name      string    `json:"name"`
	Groups    []string  `json:"groups,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

const selectUsers = `SELECT name, group_names, created_at FROM users `

func userFields(u *User) []any { return []any{&u.Name, catalog.JSON(&u.Groups), &u.CreatedAt} }

// UserByName returns a user, and whether there is one.
func UserByName(ctx context.Context, q catalog.Querier, name string) (User, bool, error) {
	return catalog.One(ctx, q, userFields, selectUsers+`WHERE name = $1`, name)
}

// NewPerson returns the user for a name and groups from the identity provider.
func NewPerson(name string, groups []string, now time.Time) (User, error) {
	user := User{Name: foldCase(name), CreatedAt: now}
	if !IsLine(user.Name) || isReserved(user.Name) {
		return user, fault.Unauthenticated.Errorf(
			"the identity provider calls you %.70q, which cannot be a person's name here", name)
	}
	user.Groups = slices.DeleteFunc(groups, func(group string) bool { return !IsLine(group) })
	return user, nil
}

func isReserved(name string) bool {
	startsName := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return name == AdminUser || slices.ContainsFunc([]string{machinePrefix, JobPrefix, "operator:"}, startsName)
}
