package updates

import (
	"context"
	"fmt"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stacks"
)

func (s *Service) reversePulumi(ctx context.Context, stack stacks.Stack, request Rollback) (r reversal, _ error) {
	target, earlier, err := s.stacks.Load(ctx, stack, request.To, request.Origin)
	if err != nil {
		return r, err
	}
	current, head, err := s.stacks.Load(ctx, stack, stack.Head.Number, request.Origin)
	if err != nil {
		if err := r.withoutCurrent(request, err); err != nil {
			return r, err
		}
		current = pulumistate.Empty()
	} else {
		decrypt, err := s.stacks.Decrypter(ctx, stack, head.State)
		if r.current = current.Inventory(decrypt); err != nil {
			return r, err
		}
	}
	// The two may have reached this server by different URLs.
	if service, has := current.SecretsService(); has && head.State.SecretsProvider == earlier.State.SecretsProvider {
		target = target.WithSecretsService(service)
	}

	result, secrets := target.WithPendingOf(current), earlier.State
	if request.OnlyMissing {
		if result, err = current.WithMissing(target); err != nil {
			return r, fault.Within(err, "what is missing from version %d cannot be put back", request.To)
		}
		r.needless, r.target = result == current, target.Inventory(nil)
	}
	if result.SecretsProvider() == current.SecretsProvider() {
		secrets = head.State
	}
	if r.edit, err = s.pulumiEdit(ctx, stack, result, request.Origin, secrets.SecretsStack); err != nil {
		return r, err
	}
	r.warnings = pulumiWarnings(head.State, r.version.State)
	return r, nil
}

func pulumiWarnings(current, next history.Content) (warnings []string) {
	if slices.Contains(next.Flags, history.FlagPending) {
		warnings = append(warnings, "The pending operations are kept. `pulumi refresh` settles them; for a create it needs "+
			"--import-pending-creates or --clear-pending-creates.")
	}
	if next.Problem != "" {
		warnings = append(warnings, fmt.Sprintf("Pulumi will refuse to load this state: %s.", next.Problem))
	}
	if current.SecretsProvider != "" && current.SecretsProvider != next.SecretsProvider {
		warnings = append(warnings, "This state has another secrets provider than the current one. The CLI needs that one's passphrase or key to open it.")
	}
	return warnings
}
