package identity

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/statekeep/statekeep/internal/fault"
)

const emailClaim = "email"

// verificationClaims say whether the issuer has verified an address. The second is Entra's.
var verificationClaims = []string{"email_verified", "xms_edov"}

// An account is what a provider says of a person. In the code flow, the standard leaves most of that to the user info.
type account struct {
	client          Client
	token, userInfo Claims
}

// isIncomplete reports whether the ID token leaves something open that the user info could say.
func (a account) isIncomplete() bool {
	lacksName := len(namesIn(a.token, a.client.UserClaim)) == 0
	lacksVerification := a.client.UserClaim == emailClaim && len(verdictsIn(a.token)) == 0
	return lacksName || lacksVerification || a.lacksGroups(a.token)
}

func (a account) lacksGroups(claims Claims) bool {
	_, hasGroups := claims.all[a.client.GroupsClaim]
	return a.client.GroupsClaim != "" && !hasGroups
}

// person takes each claim from the ID token, and from the user info where the token lacks it.
func (a account) person() (Person, error) {
	names := namesIn(a.token, a.client.UserClaim)
	if len(names) == 0 {
		names = namesIn(a.userInfo, a.client.UserClaim)
	}
	if len(names) != 1 {
		return Person{}, fault.Unauthenticated.Errorf(
			"the identity provider gives no claim %q to name you by: see --oidc-user-claim and --oidc-scopes",
			a.client.UserClaim)
	}
	verdicts := slices.Concat(verdictsIn(a.token), verdictsIn(a.userInfo))
	if a.client.UserClaim == emailClaim && slices.Contains(verdicts, false) {
		return Person{}, fault.Unauthenticated.Errorf(
			"the identity provider has not verified the address %.200q", names[0])
	}
	if !a.lacksGroups(a.token) {
		return Person{Name: names[0], Groups: a.token.Values(a.client.GroupsClaim)}, nil
	}
	return Person{Name: names[0], Groups: a.userInfo.Values(a.client.GroupsClaim)}, a.checkNoOverage()
}

func namesIn(claims Claims, name string) []string {
	return slices.DeleteFunc(claims.Values(name), func(value string) bool { return value == "" })
}

// verdictsIn returns whether the address is verified, once for each claim that says. Entra also writes 0 and 1.
func verdictsIn(claims Claims) (verdicts []bool) {
	for _, name := range verificationClaims {
		for _, value := range claims.Values(name) {
			isVerified, _ := strconv.ParseBool(value)
			verdicts = append(verdicts, isVerified)
		}
	}
	return verdicts
}

// checkNoOverage refuses a pointer to the groups in place of their list, which Entra sends above 200.
func (a account) checkNoOverage() error {
	if !a.lacksGroups(a.token) || !a.lacksGroups(a.userInfo) {
		return nil
	}
	if !a.pointsToGroups(a.token) && !a.pointsToGroups(a.userInfo) {
		return nil
	}
	return fault.Unauthenticated.Errorf("you are in more groups than the identity provider will list. In Entra, " +
		"have an admin change this application's groups claim to the groups that are assigned to the application. " +
		`If no grant is for a group, the server can run with --oidc-groups-claim="" instead`)
}

func (a account) pointsToGroups(claims Claims) bool {
	var sources map[string]string
	_ = json.Unmarshal(claims.all["_claim_names"], &sources) // Most tokens have no such claim.
	hasTooMany := a.client.GroupsClaim == "groups" && slices.Contains(claims.Values("hasgroups"), "true")
	return hasTooMany || sources[a.client.GroupsClaim] != ""
}
