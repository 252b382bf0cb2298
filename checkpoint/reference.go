package checkpoint

// A Reference is how a resource names another stack whose outputs it reads. It has one of three forms, or is zero.
type Reference struct {
	// Stack is the name in a Pulumi StackReference, which may be short.
	Stack string
	// Address is that of Terraform's http backend.
	Address string
	// Org and Workspace are those of the cloud or the remote backend.
	Org, Workspace string
}
