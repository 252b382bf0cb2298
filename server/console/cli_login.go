package console

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/fault"
)

const welcomePath = "welcome/cli"

// cliLogin is what `pulumi login` asks for. It waits on a port of the browser's own machine.
type cliLogin struct {
	Port  uint64
	Nonce string
	Note  string
}

var (
	cliLoginPage = newPage[cliLogin]("cli_login")
	welcomePage  = newPage[struct{}]("welcome")

	cliNonce = regexp.MustCompile(`^[0-9a-fA-F]{16,128}$`)
)

func (v *visit) readCLILogin() (cliLogin, error) {
	port, err := strconv.ParseUint(v.field("cliSessionPort"), 10, 16)
	login := cliLogin{
		Port: port, Nonce: v.field("cliSessionNonce"),
		Note: cmp.Or(v.field("note"), v.field("cliSessionDescription"), "Pulumi CLI"),
	}
	if err != nil || port == 0 || !cliNonce.MatchString(login.Nonce) {
		return login, fault.Invalid.Errorf(
			"this link is not whole: run `pulumi login` again, and open the one that it prints")
	}
	return login, nil
}

func (l cliLogin) origin() string { return fmt.Sprintf("http://127.0.0.1:%d", l.Port) }

func (v *visit) offerCLILogin() error {
	login, err := v.readCLILogin()
	if err != nil {
		return err
	}
	v.allowFormsToLeadTo(login.origin())
	return cliLoginPage.show(v, "Log in the Pulumi CLI", login)
}

func (v *visit) logInCLI() error {
	login, err := v.readCLILogin()
	if err != nil {
		return err
	}
	if v.form.Has("cancel") {
		// The CLI waits for ever for a token, and gives up on one that is refused.
		v.leaveNotice(welcomePath, warning("You cancelled the login, and the CLI got no token that works."))
		return v.leave(login.callback(access.CancelledCode))
	}
	token, err := v.offerToken(login.Note)
	if err != nil {
		return v.showAgain(err, (*visit).offerCLILogin)
	}
	v.leaveNotice(welcomePath, success("The CLI has its token."))
	return v.leave(login.callback(token.Secret))
}

func (l cliLogin) callback(token string) string {
	return with(l.origin()+"/", "accessToken", token, "nonce", l.Nonce)
}

func (v *visit) offerToken(note string) (access.Minted, error) {
	wanted, err := v.wantedToken(note)
	if err != nil {
		return access.Minted{}, err
	}
	return v.Access.OfferOwnToken(v.Context(), v.Caller, wanted)
}

func (v *visit) welcomeCLI() error { return welcomePage.show(v, "Back to your terminal", struct{}{}) }
