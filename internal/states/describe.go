package states

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// HomeOf returns what the URNs of the stack with that name say of it.
func HomeOf(name stack.Name) pulumistate.Home {
	return pulumistate.Home{Project: name.Project, Stack: name.Stack}
}

// Describe returns what a version says of a Pulumi state that reached the stack through origin. keeper is the stack
// whose key the state's secrets service stands for, if that is known already.
func (r *Reader) Describe(
	ctx context.Context, row stack.Row, state *pulumistate.State, origin Origin, keeper uuid.UUID,
) (history.Content, error) {
	service, usesService := state.SecretsService()
	if usesService && keeper == uuid.Nil {
		var err error
		keeper, err = r.keeperOf(ctx, row, service, origin)
		if err != nil {
			return history.Content{}, err
		}
	}
	return DescribeWith(row.Name, state, keeper), nil
}

// DescribeWith is [Reader.Describe] where a nil keeper means that the secrets service is another server's.
func DescribeWith(name stack.Name, state *pulumistate.State, keeper uuid.UUID) history.Content {
	summary := state.Summary(HomeOf(name))
	content := history.Content{
		Name: name, Resources: summary.Resources, Schema: summary.Schema,
		SecretsProvider: state.SecretsProvider(),
	}
	content.NoteIntegrity(summary.Integrity)
	if summary.Pending > 0 {
		content.Flags = append(content.Flags, history.FlagPending)
	}
	if summary.Foreign != "" {
		content.Flags = append(content.Flags, history.FlagForeignURNs)
	}
	if _, usesService := state.SecretsService(); !usesService {
		return content
	}
	if keeper == uuid.Nil {
		content.Flags = append(content.Flags, history.FlagForeignSecrets)
		return content
	}
	// The provider stays the same whatever the keeper's name and the server's URL.
	content.SecretsStack = keeper
	content.SecretsProvider = pulumistate.ServiceType + ":" + keeper.String()
	return content
}

// DescribeTerraform returns what a version says of a Terraform state, for the stack with that name.
func DescribeTerraform(name stack.Name, state *tfstate.State) (tfstate.Summary, history.Content) {
	summary := state.Summary()
	content := history.Content{Name: name, Resources: summary.Resources}
	content.NoteIntegrity(state.Integrity())
	return summary, content
}

// keeperOf returns the stack of this store that a secrets service names, or the nil ID if it names none.
func (r *Reader) keeperOf(
	ctx context.Context, row stack.Row, service pulumistate.SecretsService, origin Origin,
) (uuid.UUID, error) {
	name := stack.Name{Org: service.Org, Project: service.Project, Stack: service.Stack}
	isOurs := origin.sharesHost(service.URL) && name.Validate() == nil
	if !isOurs {
		return uuid.Nil, nil
	}
	if name == row.Name {
		return row.ID, nil
	}
	other, _, err := registry.ByName(ctx, r.db, name)
	return other.ID, err
}
