package history

import "slices"

// Follow makes v the successor of head, and flags what only a mistake or a deliberate step can have changed.
func (v *Version) Follow(head Version) {
	flag := func(applies bool, flag Flag) {
		if applies && !slices.Contains(v.Flags, flag) {
			v.Flags = append(v.Flags, flag)
		}
	}
	was := head.State.SecretsProvider
	flag(was != "" && was != v.State.SecretsProvider, FlagSecretsChanged)
	if before, after := head.Terraform, v.Terraform; before != nil && after != nil {
		flag(after.Lineage != before.Lineage, FlagLineageChanged)
		flag(after.Serial < before.Serial, FlagSerialLowered)
		flag(after.Serial == before.Serial && after.Lineage == before.Lineage, FlagSerialRepeated)
		after.HighestBefore = max(after.HighestBefore, before.Highest())
	}
}

// CarryConfig is for a version that no program made. Without the config before it, `pulumi config refresh` would empty
// the user's file.
func (p *Program) CarryConfig(before Program) {
	const environments = "stack.environments"
	p.Config = before.Config
	if listed, has := before.Environment[environments]; has && p.Environment == nil {
		p.Environment = map[string]string{environments: listed}
	}
}
