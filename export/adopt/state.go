package adopt

import (
	"cmp"
	"context"
	"encoding/base64"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// describe returns the version with what follows from its state, and the state as it is to be stored.
func (im *stackImport) describe(
	v history.Version, entry stream.Entry, isCurrent bool,
) (_ history.Version, state []byte, _ error) {
	switch {
	case entry.State == nil:
		// The state before stands in for the one that is lost.
		v.State = im.head.State
		v.Flags = append(v.Flags, history.FlagStateLost)
		// Without its state, nothing says which provider the secrets in the config are from.
		v.Program.Config = nil
		return v, nil, im.head.Damage
	case im.target.Tool == stack.Terraform:
		return im.describeTerraform(v, entry.State)
	case v.Refused:
		return v, entry.State, nil
	}
	return im.describePulumi(v, entry, isCurrent)
}

func (im *stackImport) describeTerraform(v history.Version, text []byte) (history.Version, []byte, error) {
	state, err := tfstate.Parse(text)
	if err != nil {
		return v, nil, err
	}
	var write history.TerraformWrite
	if v.Terraform != nil {
		write = *v.Terraform
	}
	write.Summary, v.State = states.DescribeTerraform(im.target.Name, state)
	v.Terraform = &write
	return v, text, nil
}

func (im *stackImport) describePulumi(
	v history.Version, entry stream.Entry, isCurrent bool,
) (history.Version, []byte, error) {
	state, err := pulumistate.Parse(entry.State)
	if err != nil {
		return v, nil, err
	}
	var keyOwner uuid.UUID
	if entry.Secrets != nil {
		problems, err := entry.CheckSecrets(state, isCurrent)
		if err != nil {
			return v, nil, err
		}
		im.report.Problems = append(im.report.Problems, problems...)
		state, v.Program.Config, err = entry.Reseal(state, im.nextSealer())
		if err != nil {
			return v, nil, err
		}
		state = state.WithSecretsService(im.origin.ServiceFor(im.target.Name))
		keyOwner = im.target.ID
	}
	// A state from before a rename has the old name in its URNs, and is served with the present one.
	nameThen := im.target.Name
	if home, named := state.Home(); named {
		nameThen.Project = home.Project
		nameThen.Stack = home.Stack
		im.noteChangeOfProject(v, home.Project)
	}
	v.Terraform = nil
	v.State = states.DescribeWith(nameThen, state, keyOwner)
	return v, state.Text(), nil
}

// noteChangeOfProject speaks up where the source has no rename on record. In Pulumi's legacy layout, two projects can
// have used one stack's name in turn.
func (im *stackImport) noteChangeOfProject(v history.Version, project string) {
	if im.lastProject != "" && im.lastProject != project && v.Kind != history.KindRename {
		im.report.Notef("before %s it was in the project %q, and is served as if it had been renamed: "+
			"if that was another program's stack, do not roll back past this version", v, im.lastProject)
	}
	im.lastProject = project
}

// nextSealer returns the sealer for one version. A secret that the version before had keeps its new ciphertext.
func (im *stackImport) nextSealer() stream.Sealer {
	previous := im.resealed
	im.resealed = map[string]string{}
	return func(old string, plain []byte) string {
		ciphertext := cmp.Or(im.resealed[old], previous[old])
		if ciphertext == "" {
			ciphertext = im.encrypt(old, plain)
			im.report.Secrets++
		}
		im.resealed[old] = ciphertext
		return ciphertext
	}
}

// encrypt is the [stream.Sealer] of the stack's own key.
func (im *stackImport) encrypt(_ string, plain []byte) string {
	return base64.StdEncoding.EncodeToString(im.target.Keys.EncryptSecret(plain))
}

func (im *stackImport) decrypt(_ context.Context, ciphertexts []string) (stream.Secrets, error) {
	return stream.Decrypted(ciphertexts, im.target.Keys.DecryptSecret), nil
}

// mayUseService reports whether the stack's config file can have secrets under a server's key.
func (im *stackImport) mayUseService() bool {
	return im.target.Tool == stack.Pulumi && stream.MayUseService(im.head)
}
