package console

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/period"
)

// tokensPath is where the Pulumi CLI sends people.
const tokensPath = "user/settings/tokens"

var lifetimesInDays = []int{30, 7, 1}

func (f frame[T]) Lifetimes() []int { return lifetimesInDays }

var tokensPage = newPage[paged[access.TokenInfo]]("tokens")

func (v *visit) tokens() error {
	tokens, err := v.Access.Tokens(v.Context(), v.Caller)
	if err != nil {
		return err
	}
	tokens = slices.DeleteFunc(tokens, func(info access.TokenInfo) bool { return !v.Caller.Owns(info.Token) })
	slices.SortFunc(tokens, func(a, b access.TokenInfo) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return tokensPage.show(v, "Your tokens", paging[access.TokenInfo]{items: 50}.page(v, tokens))
}

func (v *visit) createToken() error {
	wanted, err := v.wantedToken(v.field("note"))
	if err != nil {
		return v.showAgain(err, (*visit).tokens)
	}
	minted, err := v.Access.CreateOwnToken(v.Context(), v.Caller, wanted)
	if err != nil {
		return v.showAgain(err, (*visit).tokens)
	}
	created := success("You made a token, which expires at %s.", stamp(minted.ExpiresAt))
	created.Secret = minted.Secret
	return v.redirectWith(created, tokensPath)
}

// wantedToken returns the one that the form asks for.
func (v *visit) wantedToken(note string) (access.OwnToken, error) {
	text := cmp.Or(v.field("days"), strconv.Itoa(lifetimesInDays[0]))
	days, err := strconv.ParseInt(text, 10, 16)
	if err != nil || days < 1 {
		return access.OwnToken{}, fault.Invalid.Errorf("%.50q is not a number of days", text)
	}
	lifetime := time.Duration(days) * period.Day
	return access.OwnToken{Note: note, Lifetime: lifetime, Seed: v.seed(v.cookie(sessionCookie))}, nil
}
