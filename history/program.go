package history

// Program is what the Pulumi CLI said about an update.
type Program struct {
	Message string `json:"message,omitempty"`
	// Environment holds git, CI and command-line data.
	Environment map[string]string `json:"environment,omitempty"`
	// Config is nil, as opposed to empty, while no program has run on the stack.
	Config map[string]ConfigValue `json:"config,omitzero"`
}

// Keys of a program's environment.
const (
	CommitKey       = "git.head"
	EnvironmentsKey = "stack.environments" // the ESC environments that the config imports
)

// ConfigValue is one setting of a Pulumi stack. A secret one holds ciphertext.
type ConfigValue struct {
	String string `json:"string"`
	Secret bool   `json:"secret"`
	Object bool   `json:"object"`
}

// HasSecrets reports whether the config has any.
func (p Program) HasSecrets() bool {
	for _, value := range p.Config {
		if value.Secret {
			return true
		}
	}
	return false
}

// CLIVersion is empty where the client did not say that it is the Pulumi CLI.
func (p Program) CLIVersion() string { return p.Environment["pulumi.version"] }
