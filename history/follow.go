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
		flag(!after.SharesLineageWith(before.Summary), FlagLineageChanged)
		flag(after.Serial < before.Serial, FlagSerialLowered)
		flag(after.Serial == before.Serial && after.Lineage == before.Lineage, FlagSerialRepeated)
		after.HighestBefore = max(after.HighestBefore, before.Highest())
	}
	ranNoProgram := v.Kind == KindImport || v.Kind == KindRename || v.Kind == KindRollback
	if ranNoProgram && v.Program.Config == nil {
		v.CarryConfig(head)
	}
}

// CarryConfig gives v the config of head, which it follows. Without a config, `pulumi config refresh` would empty the
// user's file. Secrets of another provider would ruin the file, so a config with such secrets is not carried.
func (v *Version) CarryConfig(head Version) {
	if slices.Contains(v.Flags, FlagSecretsChanged) && head.Program.HasSecrets() {
		return
	}
	v.Program.Config = head.Program.Config
	listed, has := head.Program.Environment[EnvironmentsKey]
	if has && v.Program.Environment == nil {
		v.Program.Environment = map[string]string{EnvironmentsKey: listed}
	}
}
