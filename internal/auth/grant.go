package auth

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Grant gives a subject a role on the stacks that a pattern selects. Its JSON is stored format, in backups.
type Grant struct {
	Subject   Subject       `json:"subject"`
	Role      Role          `json:"role"`
	Pattern   stack.Pattern `json:"pattern"`
	CreatedBy string        `json:"createdBy"`
	CreatedAt time.Time     `json:"createdAt"`
}

func (g Grant) String() string {
	return fmt.Sprintf("%s, %s on %s", g.Subject, g.Role, g.Pattern.Shown())
}

// Reach reports whether any of the grants could select a name in the org.
func Reach(grants []Grant, org string) bool {
	return slices.ContainsFunc(grants, func(g Grant) bool { return g.Pattern.Reaches(org) })
}

func readingGrants(grants *[]Grant, condition string, args ...any) catalog.Step {
	fields := func(g *Grant) []any { return []any{&g.Subject, &g.Role, &g.Pattern, &g.CreatedBy, &g.CreatedAt} }
	return catalog.Reading(grants, fields, catalog.NewStatement(`
		SELECT subject, role, pattern, created_by, created_at FROM grants
		WHERE `+condition+` ORDER BY subject, pattern, role`, args...))
}

// AllGrants returns every grant.
func AllGrants(ctx context.Context, q catalog.Querier) ([]Grant, error) {
	var grants []Grant
	err := q.Run(ctx, readingGrants(&grants, `TRUE`))
	return grants, err
}

// GrantedPatterns returns each pattern that some grant is on.
func GrantedPatterns(ctx context.Context, q catalog.Querier) ([]stack.Pattern, error) {
	return catalog.Values[stack.Pattern](ctx, q, `SELECT DISTINCT pattern FROM grants`)
}

// GrantsTo returns the grants of some subjects.
func GrantsTo(ctx context.Context, q catalog.Querier, subjects ...Subject) ([]Grant, error) {
	return grantsAlongWith(ctx, q, subjects)
}

// grantsAlongWith is [GrantsTo], with more steps in its round trip.
func grantsAlongWith(
	ctx context.Context, q catalog.Querier, subjects []Subject, more ...catalog.Step,
) ([]Grant, error) {
	if slices.Contains(subjects, AdminSubject) {
		return []Grant{everything}, q.Run(ctx, more...)
	}
	places := []string{"NULL"} // A list may not be empty.
	var args []any
	for _, subject := range subjects {
		args = append(args, subject)
		places = append(places, "$"+strconv.Itoa(len(args)))
	}
	var grants []Grant
	err := q.Run(ctx, append(more, readingGrants(&grants, `subject IN (`+strings.Join(places, ", ")+`)`, args...))...)
	return grants, err
}

// Grants returns what a token may do. A person's include the grants of the groups from that person's latest sign-in.
// The steps in more share the last round trip.
func (t Token) Grants(ctx context.Context, q catalog.Querier, more ...catalog.Step) ([]Grant, error) {
	subjects := slices.Clone(t.Subjects)
	if t.User != AdminUser && t.IsPersons() {
		user, _, err := UserByName(ctx, q, t.User)
		if err != nil {
			return nil, err
		}
		for _, group := range user.Groups {
			subjects = append(subjects, Subject(groupPrefix+group))
		}
	}
	return grantsAlongWith(ctx, q, subjects, more...)
}

// CheckGrantable refuses a token or rule that does not exist, whose rights would go to whoever takes the name.
func CheckGrantable(ctx context.Context, q catalog.Querier, subject Subject) (err error) {
	if subject == AdminSubject {
		return fault.Invalid.Errorf("the user %s may do everything, and needs no grant", AdminUser)
	}
	found := true
	if name, isToken := strings.CutPrefix(string(subject), machinePrefix); isToken {
		_, found, err = findToken(ctx, q, `name = $1 AND kind = $2 AND revoked_at IS NULL`, name, Machine)
	}
	if name, isRule := strings.CutPrefix(string(subject), trustPrefix); isRule {
		_, found, err = RuleByName(ctx, q, name)
	}
	if err == nil && !found {
		return fault.NotFound.Errorf("there is no %s: `statekeep token create` or `statekeep trust add` makes one",
			subject)
	}
	return err
}
