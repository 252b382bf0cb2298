package console

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"github.com/statekeep/statekeep/internal/fault"
)

// cliLogin is what `pulumi login` asks for. It waits on a port of the browser's own machine.
type cliLogin struct {
	Port      uint64
	Nonce     string
	Note      string
	Lifetimes []int
}

var (
	cliLoginPage = newPage[cliLogin]("cli_login")
	welcomePage  = newPage[struct{}]("welcome")

	cliNonce = regexp.MustCompile(`^[0-9a-fA-F]{16,128}$`)
)

func (v *visit) readCLILogin() (cliLogin, error) {
	port, err := strconv.ParseUint(v.field("cliSessionPort"), 10, 16)
	login := cliLogin{
		Port: port, Nonce: v.field("cliSessionNonce"), Lifetimes: lifetimesInDays,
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
	token, err := v.mint(login.Note)
	if err != nil {
		return v.showAgain(err, (*visit).offerCLILogin)
	}
	return v.leave(with(login.origin()+"/", "accessToken", token.Secret, "nonce", login.Nonce))
}

func (v *visit) welcomeCLI() error { return welcomePage.show(v, "The CLI is logged in", struct{}{}) }
