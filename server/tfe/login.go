package tfe

import (
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/server/internal/web"
)

const tokenPath = "oauth/token" //nolint:gosec // a path

// loginService tells `terraform login` where to send the browser, and where to redeem the code that comes back.
type loginService struct {
	Client     string   `json:"client"`
	GrantTypes []string `json:"grant_types"`
	Authorize  string   `json:"authz"`
	Token      string   `json:"token"`
	Ports      [2]int   `json:"ports"`
}

func loginAt(root string) loginService {
	return loginService{
		Client: "terraform-cli", GrantTypes: []string{"authz_code"},
		Authorize: root + web.TerraformLoginPage, Token: root + base + tokenPath, Ports: [2]int{10000, 10010},
	}
}

func (a adapter) redeemCode(x *web.Exchange) error {
	form, err := x.Form()
	if err != nil {
		return err
	}
	if form.Get("grant_type") != "authorization_code" {
		return fault.Invalid.Errorf("the grant_type must be authorization_code")
	}
	token, err := a.Access.RedeemCode(x.Context(), form.Get("code"), form.Get("code_verifier"), x.From())
	if err != nil {
		return err
	}
	return web.Reply(x, struct {
		AccessToken string `json:"access_token"`
		TokenType   string `json:"token_type"`
	}{token.Secret, "bearer"})
}
