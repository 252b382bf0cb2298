package auth

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/identity"
)

// A Rule says which CI jobs to trust. Its JSON is stored format, in backups.
type Rule struct {
	Name     string `json:"name"`
	Issuer   string `json:"issuer"`
	Audience string `json:"audience"`
	// Claims must all match. In a value, * stands for any text.
	Claims    map[string]string `json:"claims"`
	CreatedBy string            `json:"createdBy"`
	CreatedAt time.Time         `json:"createdAt"`
	// Suspended is set while the store is in doubt whether the rule has been removed.
	Suspended bool `json:"suspended,omitempty"`
}

const (
	mostClaims  = 20
	ruleColumns = `name, issuer, audience, claims, created_by, created_at, suspended`
	selectRules = `SELECT ` + ruleColumns + ` FROM trust_rules `
)

func ruleFields(r *Rule) []any {
	return []any{&r.Name, &r.Issuer, &r.Audience, catalog.JSON(&r.Claims), &r.CreatedBy, &r.CreatedAt, &r.Suspended}
}

// RuleByName returns a trust rule, and whether there is one.
func RuleByName(ctx context.Context, q catalog.Querier, name string) (Rule, bool, error) {
	return catalog.One(ctx, q, ruleFields, selectRules+`WHERE name = $1`, name)
}

// AllRules returns every trust rule.
func AllRules(ctx context.Context, q catalog.Querier) ([]Rule, error) {
	return catalog.All(ctx, q, ruleFields, selectRules+`ORDER BY name`)
}

// MatchesClaims reports whether a job has every claim that the rule asks for.
func (r Rule) MatchesClaims(claims identity.Claims) bool {
	for name, wanted := range r.Claims {
		pattern := regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(wanted), `\*`, `.*`) + `$`)
		if !slices.ContainsFunc(claims.Values(name), pattern.MatchString) {
			return false
		}
	}
	return true
}

// Validate says what is wrong with the rule, if anything.
func (r Rule) Validate() error {
	if err := ValidateName("trust rule", r.Name); err != nil {
		return err
	}
	if err := identity.ValidateIssuer(r.Issuer); err != nil {
		return err
	}
	switch {
	case !IsLine(r.Audience) || strings.Contains(r.Audience, "*"):
		return fault.Invalid.Errorf("the audience must be the exact text that jobs ask for, such as this server's URL")
	case len(r.Claims) > mostClaims:
		return fault.Invalid.Errorf("a rule may have %d claims", mostClaims)
	}
	for name, value := range r.Claims {
		if !IsLine(name) || !IsLine(value) {
			return fault.Invalid.Errorf(
				"the claim %.70q needs a name and a value, each one line of at most %d characters", name, LongestLine)
		}
	}
	if r.issuerHost() == github && olderRepositories.MatchString(r.Claims["sub"]) {
		return fault.Invalid.Errorf("this sub would miss every newer repository, for which GitHub writes " +
			"repo:OWNER@ID/NAME@ID: use the claim repository=OWNER/* or repository_owner_id instead")
	}
	return r.checkNamesAnOwner()
}

const github = "token.actions.githubusercontent.com"

// olderRepositories matches a sub for several of an owner's repositories, in the form without IDs.
var olderRepositories = regexp.MustCompile(`^repo:[^@/]+/[^:]*\*`)

func (r Rule) issuerHost() string {
	issuer, _ := url.Parse(r.Issuer) // ValidateIssuer has parsed it before.
	return strings.ToLower(issuer.Hostname())
}

// ownerClaims has, for issuers at which anyone can open an account, the claims that a stranger cannot choose.
var ownerClaims = map[string][]string{
	github: {
		"repository", "repository_id", "repository_owner", "repository_owner_id", "workflow_ref", "enterprise",
		"enterprise_id", "sub",
	},
	"gitlab.com": {
		"project_path", "project_id", "namespace_path", "namespace_id", "job_project_path", "job_project_id",
		"job_namespace_path", "job_namespace_id", "sub",
	},
	"agent.buildkite.com": {
		"organization_slug", "organization_id", "pipeline_id", "sub",
	},
	"app.terraform.io": {
		"terraform_organization_name", "terraform_organization_id", "terraform_workspace_id", "sub",
	},
	"accounts.google.com": {"email", "hd", "sub"},
}

// ownersSubject is how a sub must start where a repository's owner can choose which claims it is made of.
var ownersSubject = map[string]*regexp.Regexp{
	github: regexp.MustCompile(
		`^(repo|repository|repository_id|repository_owner|repository_owner_id):`),
	"gitlab.com": regexp.MustCompile(`^(project_path|project_id):`),
}

// anyonesClaims say nothing of whose job it is, at any issuer.
var anyonesClaims = []string{
	"iss", "aud", "azp", "exp", "iat", "nbf", "email_verified", "ref", "ref_type", "ref_path", "ref_protected",
	"base_ref", "head_ref", "branch", "sha", "environment", "environment_protected", "environment_action",
	"deployment_tier", "event_name", "pipeline_source", "workflow", "job_workflow_ref", "runner_environment",
	"repository_visibility", "project_visibility", "user_access_level", "run_attempt", "run_number",
}

// wholeOwner matches a value whose first * comes after a complete owner: acme/*, repo:acme/* or organization:acme:*.
var wholeOwner = regexp.MustCompile(`^([^*]+$|[^*]*[^*/:]/|[^*:]+:[^*:]+:)`)

// checkNamesAnOwner refuses a rule that a stranger's job could meet. The audience is no help: any job can ask for any.
func (r Rule) checkNamesAnOwner() error {
	host := r.issuerHost()
	known := ownerClaims[host]
	for name, value := range r.Claims {
		counts := slices.Contains(known, name) || (known == nil && !slices.Contains(anyonesClaims, name))
		start := ownersSubject[host]
		if name == "sub" && start != nil {
			counts = start.MatchString(value)
		}
		if counts && wholeOwner.MatchString(value) {
			return nil
		}
	}
	if known == nil {
		known = []string{"repository", "project_path", "sub"}
	}
	return fault.Invalid.Errorf("this rule would match anyone who has a job at %s: add a claim that says "+
		"whose it is, such as %s. A * in it may only follow the whole owner, as in acme/*",
		host, strings.Join(known, ", "))
}

// ClaimsText returns the claims as one line.
func (r Rule) ClaimsText() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r.Claims)) {
		pairs = append(pairs, name+"="+r.Claims[name])
	}
	return strings.Join(pairs, " ")
}
