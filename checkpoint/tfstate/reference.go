package tfstate

import "github.com/statekeep/statekeep/checkpoint"

// hcpHost is where the remote backend goes unless it is told otherwise.
const hcpHost = "app.terraform.io"

// referenceOf returns the state that a data source reads, if any.
func referenceOf(b *block, i *instance) checkpoint.Reference {
	if b.Fields.managed() {
		return checkpoint.Reference{}
	}
	switch b.Fields.Type {
	case remoteStateType:
		return remoteStateOf(checkpoint.ReadProperty(i.Fields.attributes()))
	case "tfe_outputs":
		attributes := checkpoint.ReadProperty(i.Fields.attributes())
		return checkpoint.Reference{
			Org: attributes.Member("organization").String(), Workspace: attributes.Member("workspace").String(),
		}
	}
	return checkpoint.Reference{}
}

func remoteStateOf(attributes *checkpoint.Property) checkpoint.Reference {
	config := attributes.Member("config").Member("value") // A value of no fixed type is stored beside its type.
	switch attributes.Member("backend").String() {
	case "http":
		return checkpoint.Reference{Address: config.Member("address").String()}
	case "remote", "cloud":
		if config.Member("hostname").String() == hcpHost {
			return checkpoint.Reference{}
		}
		workspaces := config.Member("workspaces")
		workspace := workspaces.Member("name").String()
		if workspace == "" {
			workspace = workspaces.Member("prefix").String() + attributes.Member("workspace").String()
		}
		return checkpoint.Reference{Org: config.Member("organization").String(), Workspace: workspace}
	}
	return checkpoint.Reference{}
}
