package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
)

const roleHelp = `

Each ROLE includes those above it:
  viewer      stacks, history, and diffs with their secrets masked
  reader      whole states; not Pulumi's secrets, but Terraform's, which are in the state
  planner     decrypting, previews and plans
  writer      creating, updating, importing and renaming; removing an empty stack; ending its own runs
  maintainer  rollback, accept, freeze, pin, protect, delete and purge; ending others' runs
  admin       tokens, grants, trust, webhooks, retention and audit
Apart from these, outputs gives only a stack's outputs, secret ones too.`

// roleFlag is a flag such as writer.
type roleFlag auth.Role

func (f *roleFlag) String() string { return string(*f) }

func (f *roleFlag) Type() string { return "role" }

func (f *roleFlag) Set(text string) error {
	*f = roleFlag(text)
	return auth.Role(text).Validate()
}

type roleFlags struct {
	role roleFlag
	on   patternFlag
}

func addRole(cmd *cobra.Command) *roleFlags {
	flags := &roleFlags{}
	cmd.Long += roleHelp + patternHelp + "\nA lone * is every stack of every org."
	cmd.Flags().Var(&flags.role, "role", "the `ROLE`")
	cmd.Flags().Var(&flags.on, "on", "the `PATTERN` of the stacks that the role is on")
	cobra.CheckErr(cmd.MarkFlagRequired("role"))
	cobra.CheckErr(cmd.MarkFlagRequired("on"))
	return flags
}

func rolesText(grants []client.Grant) string {
	var roles []string
	for _, grant := range grants {
		roles = append(roles, grant.Role+" on "+grant.On)
	}
	return cmp.Or(strings.Join(roles, ", "), "none")
}
