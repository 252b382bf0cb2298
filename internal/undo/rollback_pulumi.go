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
	earlier, brokenEarlier := earlier.WithoutBrokenPending()
	sound, broken := current.WithoutBrokenPending()
	result := earlier.WithPendingOf(sound)
	if request.OnlyMissing {
		result, err = sound.WithMissing(earlier)
		if err != nil {
			return r, request.errCannotPutBack(err)
		}
		r.needless = result == current
		decrypt, err := s.states.Decrypter(ctx, t.caller, t.Stack, earlierVersion.State)
		if err != nil {
			return r, err
		}
		r.earlier = earlier.Inventory(decrypt)
	} else {
		broken = append(broken, brokenEarlier...)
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
	for _, urn := range broken {
		r.warnings = append(r.warnings, fmt.Sprintf(
			"The pending operation on %.300q is left out, because Pulumi could not load it.", urn))
	}
	return r, nil
}

func pulumiWarnings(current, next history.Content) []string {
	var warnings []string
	if slices.Contains(next.Flags, history.FlagPending) {
		warnings = append(warnings, "The pending operations are kept. `pulumi refresh` settles them; for a create it "+
			"needs --import-pending-creates or --clear-pending-creates.")
	}
	if current.SecretsProvider != "" && current.SecretsProvider != next.SecretsProvider {
		warnings = append(warnings, "This state has another secrets provider than the current one. "+
			"The CLI needs that one's passphrase or key to open it.")
	}
	return warnings
}
