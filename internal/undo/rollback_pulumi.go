package undo

import (
	"context"
	"fmt"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/history"
)

func (s *Service) reversePulumi(ctx context.Context, t target, request Rollback) (reversal, error) {
	var r reversal
	earlier, earlierVersion, err := s.states.Pulumi(ctx, t.Stack, request.To, t.origin)
	if err != nil {
		return r, err
	}
	current, head, err := s.states.Pulumi(ctx, t.Stack, t.Head.Number, t.origin)
	switch {
	case request.survives(err):
		current = pulumistate.Empty()
		r.current = unreadable(err)
	case err != nil:
		return r, err
	default:
		decrypt, err := s.states.Decrypter(ctx, t.caller, t.Stack, head.State)
		if err != nil {
			return r, err
		}
		r.current = current.Inventory(decrypt)
	}

	// The two states may have reached this server by different URLs.
	service, usesService := current.SecretsService()
	if usesService && head.State.SecretsProvider == earlierVersion.State.SecretsProvider {
		earlier = earlier.WithSecretsService(service)
	}
	result := earlier.WithPendingOf(current)
	if request.OnlyMissing {
		result, err = current.WithMissing(earlier)
		if err != nil {
			return r, request.errCannotPutBack(err)
		}
		r.needless = result == current
		r.earlier = earlier.Inventory(nil)
	}
	keeper := earlierVersion.State.SecretsStack
	if result.SecretsProvider() == current.SecretsProvider() {
		keeper = head.State.SecretsStack
	}
	r.draft, err = s.pulumiDraft(ctx, t, result, keeper)
	if err != nil {
		return r, err
	}
	r.warnings = pulumiWarnings(head.State, r.version.State)
	return r, nil
}

func pulumiWarnings(current, next history.Content) []string {
	var warnings []string
	if slices.Contains(next.Flags, history.FlagPending) {
		warnings = append(warnings, "The pending operations are kept. `pulumi refresh` settles them; for a create it "+
			"needs --import-pending-creates or --clear-pending-creates.")
	}
	if next.Problem != "" {
		warnings = append(warnings, fmt.Sprintf("Pulumi will refuse to load this state: %s.", next.Problem))
	}
	if current.SecretsProvider != "" && current.SecretsProvider != next.SecretsProvider {
		warnings = append(warnings, "This state has another secrets provider than the current one. "+
			"The CLI needs that one's passphrase or key to open it.")
	}
	return warnings
}
