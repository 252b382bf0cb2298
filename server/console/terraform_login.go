package console

import (
	"cmp"
	"regexp"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/server/internal/web"
)

const terraformLoginPath = "/" + web.TerraformLoginPage

// terraformLogin is what `terraform login` asks for. It waits on a port of the browser's own machine.
type terraformLogin struct {
	// Link leads back to this request.
	Link         string
	Origin, Port string
	Note         string

	callback, state, challenge string
}

var (
	terraformLoginPage = newPage[terraformLogin]("terraform_login")

	loopbackCallback = regexp.MustCompile(`^(http://(?:localhost|127\.0\.0\.1):(\d{1,5}))/login$`)
	s256Challenge    = regexp.MustCompile(`^[\w-]{43}$`)
)

func (v *visit) readTerraformLogin() (terraformLogin, error) {
	callback := loopbackCallback.FindStringSubmatch(v.Query("redirect_uri"))
	challenge := v.Query("code_challenge")
	hasChallenge := v.Query("code_challenge_method") == "S256" && s256Challenge.MatchString(challenge)
	if callback == nil || !hasChallenge || v.Query("state") == "" {
		return terraformLogin{}, fault.Invalid.Errorf(
			"this link is not whole: run `terraform login` or `tofu login` again, and open the one that it prints")
	}
	return terraformLogin{
		Link: v.here(), Origin: callback[1], Port: callback[2],
		Note:     cmp.Or(v.form.Get("note"), "Terraform CLI"),
		callback: callback[0], state: v.Query("state"), challenge: challenge,
	}, nil
}

func (v *visit) offerTerraformLogin() error {
	login, err := v.readTerraformLogin()
	if err != nil {
		return err
	}
	v.allowFormsToLeadTo(login.Origin)
	return terraformLoginPage.show(v, "Log in Terraform or OpenTofu", login)
}

func (v *visit) logInTerraform() error {
	login, err := v.readTerraformLogin()
	if err != nil {
		return err
	}
	code, err := v.issueCode(login)
	if err != nil {
		return v.showAgain(err, (*visit).offerTerraformLogin)
	}
	return v.leave(with(login.callback, "code", code, "state", login.state))
}

func (v *visit) issueCode(login terraformLogin) (string, error) {
	if v.form.Has("cancel") {
		return access.CancelledCode, nil
	}
	wanted, err := v.wantedToken(login.Note)
	if err != nil {
		return "", err
	}
	return v.Access.IssueCode(v.Context(), v.Caller, wanted, login.challenge)
}
