package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

// impactReport has no result after a dry run.
type impactReport struct {
	Impact client.Impact `json:"impact"`
	Result *client.Stack `json:"result,omitempty"`
}

// A nameChange is a rename or a deletion, which takes a name away from all that uses it.
type nameChange struct {
	// to is empty for a deletion.
	to       string
	question string
	commit   func(ctx context.Context, server *client.Client, name string, dryRun bool) (client.Stack, error)
	write    func(w io.Writer, before, after client.Stack)
}

// changingName makes cmd show the impact of a change, ask if there is any, and then commit it.
func changingName(cmd *cobra.Command, p process, c *nameChange) *cobra.Command {
	cmd.Long += "\nIt first shows the stacks that reference this one and the grants that will stop matching, " +
		"and asks if there are any."
	asking := addConfirmation(cmd, p)
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, name string) error {
		impact, err := server.GetImpact(ctx, name, client.GetImpactParams{To: c.to})
		if err != nil {
			return err
		}
		// Nobody should be asked about a change that will be refused.
		if _, refusal := c.commit(ctx, server, name, true); refusal != nil {
			if !asking.report.asJSON {
				writeImpact(p.stdout, impact)
			}
			return refusal
		}
		if asking.dryRun {
			return show(asking.report, impactReport{Impact: impact}, func(w io.Writer) {
				writeImpact(w, impact)
				fmt.Fprintln(w, "This was a dry run, and nothing stands in the way.")
			})
		}
		err = asking.confirm(hasImpact(impact), c.question, func(w io.Writer) { writeImpact(w, impact) })
		if err != nil {
			return err
		}
		after, err := c.commit(ctx, server, name, false)
		if err != nil {
			return err
		}
		done := impactReport{Impact: impact, Result: &after}
		return show(asking.report, done, func(w io.Writer) { c.write(w, impact.Stack, after) })
	})
}

func hasImpact(impact client.Impact) bool {
	references := len(impact.References.Dependents) + impact.References.Hidden
	grants := len(impact.Grants) + impact.HiddenGrants
	return references+grants+len(impact.LostRules)+len(impact.GainedRules) > 0
}

func writeImpact(w io.Writer, impact client.Impact) {
	writeDependents(w, impact.References)
	var grants []string
	for _, grant := range impact.Grants {
		grants = append(grants, fmt.Sprintf("%s, %s on %s", grant.Subject, grant.Role, grant.On))
	}
	if impact.HiddenGrants > 0 {
		grants = append(grants, count(impact.HiddenGrants, "grant")+" that you may not see")
	}
	writeList(w, "These grants will stop matching it:", grants)
	writeList(w, "These standing rules will no longer apply to it:", describeRules(impact.LostRules))
	writeList(w, "These standing rules will apply to it:", describeRules(impact.GainedRules))
}
