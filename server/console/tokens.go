package console

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/fault"
)

// tokensPath is where the Pulumi CLI sends people.
const tokensPath = "user/settings/tokens"

var lifetimesInDays = []int{30, 7, 1}

type ownTokens struct {
	Tokens    paged[access.TokenInfo]
	Lifetimes []int
	// New is the one that this request made.
	New *access.Minted
}

var tokensPage = newPage[ownTokens]("tokens")

func (v *visit) tokens() error { return v.showTokens(nil) }

func (v *visit) showTokens(minted *access.Minted) error {
	tokens, err := v.Access.Tokens(v.Context(), v.Caller)
	if err != nil {
		return err
	}
	tokens = slices.DeleteFunc(tokens, func(info access.TokenInfo) bool { return !v.Caller.Owns(info.Token) })
	slices.SortFunc(tokens, func(a, b access.TokenInfo) int { return b.CreatedAt.Compare(a.CreatedAt) })
	shown := paging[access.TokenInfo]{items: 50}.page(v, tokens)
	return tokensPage.show(v, "Your tokens", ownTokens{shown, lifetimesInDays, minted})
}

func (v *visit) createToken() error {
	minted, err := v.mint(v.field("note"))
	if err != nil {
		return v.showAgain(err, (*visit).tokens)
	}
	v.form = nil
	return v.showTokens(&minted)
}

func (v *visit) mint(note string) (access.Minted, error) {
	lifetime, err := v.lifetime()
	if err != nil {
		return access.Minted{}, err
	}
	return v.Access.CreateOwnToken(v.Context(), v.Caller, note, lifetime)
}

// lifetime returns the one that the form has chosen for a token.
func (v *visit) lifetime() (time.Duration, error) {
	text := cmp.Or(v.field("days"), strconv.Itoa(lifetimesInDays[0]))
	days, err := strconv.ParseInt(text, 10, 16)
	if err != nil || days < 1 {
		return 0, fault.Invalid.Errorf("%.50q is not a number of days", text)
	}
	return time.Duration(days) * 24 * time.Hour, nil
}

func (v *visit) revokeToken() error {
	revoked, err := v.Access.RevokeToken(v.Context(), v.Caller, v.field("name"))
	if err != nil {
		return v.showAgain(err, (*visit).tokens)
	}
	if len(revoked.Warnings) > 0 {
		return v.redirect(with(tokensPath, "done", "revoke-here"))
	}
	return v.redirect(with(tokensPath, "done", "revoke"))
}
