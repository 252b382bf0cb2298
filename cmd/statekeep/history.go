package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func historyCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history STACK",
		Short:   "List a stack's versions and refused writes",
		Long:    "List a stack's versions and refused writes, the newest first.",
		Example: "  statekeep history shop/prod --limit 5",
	}
	limit := cmd.Flags().Uint16("limit", 50, "how many versions to list, or 0 for all")
	return askingAbout(cmd, p, func(ctx context.Context, server *client.Client, stack string) (client.History, error) {
		return server.History(ctx, stack, int(*limit))
	}, writeHistory)
}

func writeHistory(w io.Writer, history client.History) {
	rows := [][]string{{"VERSION", "KIND", "RESULT", "WHO", "WHEN", "COMMIT", "RESOURCES", "FLAGS", "DETAIL"}}
	for _, v := range interleave(history.Versions, history.Refused) {
		number := strconv.Itoa(v.Number)
		if v.Number == 0 {
			number = "-"
		}
		flags := cmp.Or(strings.Join(v.Flags, ","), "-")
		rows = append(rows, []string{
			number, v.Kind, v.Result, authorOf(v), timeText(v.StartedAt),
			commitOf(v), resourcesOf(v), flags, detailOf(v),
		})
	}
	writeTableOr(w, rows, history.Stack.Name+" has no versions yet.")
	if history.More {
		fmt.Fprintln(w, "\nThere are older versions: --limit 0 lists all.")
	}
	writeObstacles(w, history.Stack)
}

func authorOf(v client.Version) string {
	if v.Terraform == nil {
		return v.Author
	}
	return withWho(v.Author, v.Terraform.Who)
}

func commitOf(v client.Version) string { return fmt.Sprintf("%.8s", cmp.Or(v.Commit, "-")) }

func resourcesOf(v client.Version) string {
	switch {
	case v.Terraform != nil && v.Terraform.Encrypted:
		return "encrypted"
	case v.ResourceChange == nil || *v.ResourceChange == 0:
		return strconv.Itoa(v.Resources)
	}
	return fmt.Sprintf("%d (%+d)", v.Resources, *v.ResourceChange)
}

func detailOf(v client.Version) string {
	var details []string
	if v.Guard != nil {
		details = append(details, fmt.Sprintf("dropped %d of %d", v.Guard.Dropped, v.Guard.Of))
	}
	if v.Guard != nil && v.Guard.To != "" {
		details = append(details, "from "+v.Guard.From+" to "+v.Guard.To)
	}
	if t := v.Terraform; t != nil {
		details = append(details, strings.TrimSpace(fmt.Sprintf("serial %d %s", t.Serial, t.Operation)))
	}
	if subject, _, _ := strings.Cut(v.Message, "\n"); subject != "" {
		details = append(details, strings.TrimSpace(subject))
	}
	if v.Number == 0 {
		details = append(details, "ID "+v.ID)
	}
	return strings.Join(details, ", ")
}

// interleave puts each refused write among the versions by its time. The versions keep their order,
// whatever the clock did.
func interleave(versions, refused []client.Version) []client.Version {
	all := slices.Clone(versions)
	for _, write := range refused {
		at := slices.IndexFunc(all, func(v client.Version) bool { return v.StartedAt.Before(write.StartedAt) })
		if at < 0 {
			at = len(all)
		}
		all = slices.Insert(all, at, write)
	}
	return all
}
