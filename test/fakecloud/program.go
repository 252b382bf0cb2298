package fakecloud

import "fmt"

// ProgramFile is where the language plugin reads its [Program], as JSON, in the project's folder.
const ProgramFile = "program.json"

// ThingType is the type token of a [Thing].
const ThingType = "fake:index:Thing"

// Program is a Pulumi program as data.
type Program struct {
	Resources []Resource
	// SecretConfig names a config value to export as the secret output "secret".
	SecretConfig string
	// Reference names a stack whose output "secret" is exported as "borrowed".
	Reference string
}

// Resource is a thing, or a component. Others refer to it by name, and must come after it.
type Resource struct {
	Name  string
	Value string // a change updates the thing
	Zone  string // a change replaces it
	// Secret makes Value a secret.
	Secret bool
	// ComponentType, if set, makes this a component of that type.
	ComponentType string

	Parent      string
	DependsOn   []string
	DeleteFirst bool
	// WasName and WasType are an alias.
	WasName, WasType string
	// Migrate is the former name of a child, and its new one, for a state migration to rename.
	Migrate [2]string
}

// Things returns a program of n independent things called r0, r1 and so on.
func Things(n int) Program {
	var program Program
	for i := range n {
		program.Resources = append(program.Resources, Resource{Name: fmt.Sprint("r", i)})
	}
	return program
}

// Chain is like Things, with each thing depending on the one before.
func Chain(n int) Program {
	program := Things(n)
	for i := 1; i < n; i++ {
		program.Resources[i].DependsOn = []string{program.Resources[i-1].Name}
	}
	return program
}
