package checkpoint

import (
	"slices"
	"strings"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// A View shows one state without its secrets.
type View struct {
	inventory Inventory
	secrets   func() secrets
}

// View returns the view of the state.
func (v Inventory) View() View { return View{inventory: v, secrets: lazySecretsOf(v)} }

// Hide masks the state's secrets in a text from elsewhere, such as a line of a log.
func (v View) Hide(text string) string { return v.secrets().Hide(text) }

// An Output is one of a state's outputs, with its secrets masked.
type Output struct {
	Name  string
	Value rawjson.Value
}

// Outputs returns the outputs in the order of their names.
func (v View) Outputs() (outputs []Output) {
	for _, output := range v.inventory.Outputs.properties().Children {
		outputs = append(outputs, Output{output.Name, v.secrets().appendShown(nil, output)})
	}
	slices.SortStableFunc(outputs, func(a, b Output) int { return strings.Compare(a.Name, b.Name) })
	return outputs
}

// A Node is one line of a state's tree. A parent that is no resource, such as a Terraform module, has only a Name.
type Node struct {
	Label
	Name  string
	Depth int
}

// Tree returns each resource once, below its parent. Siblings go by name, because a state's order changes from one
// update to the next.
func (v View) Tree() (tree []Node) {
	resources := v.inventory.Resources
	isResource := map[string]bool{}
	children := map[string][]int{}
	for i, r := range resources {
		isResource[r.Address] = true
		children[r.Parent] = append(children[r.Parent], i)
	}
	var addChildren func(parent string, depth int)
	addChildren = func(parent string, depth int) {
		below := children[parent]
		slices.SortStableFunc(below, func(a, b int) int {
			return strings.Compare(resources[a].Name, resources[b].Name)
		})
		// This ends a cycle, and keeps two resources with one address from both getting the children.
		delete(children, parent)
		for _, i := range below {
			r := resources[i]
			tree = append(tree, Node{v.secrets().label(r), r.Name, depth})
			addChildren(r.Address, depth+1)
		}
	}
	addChildren("", 0)
	for _, r := range resources {
		if children[r.Parent] != nil && !isResource[r.Parent] {
			tree = append(tree, Node{Name: r.Parent})
			addChildren(r.Parent, 1)
		}
	}
	for _, r := range resources {
		addChildren(r.Parent, 0) // Any resource that is still left is in a cycle of parents.
	}
	return tree
}
