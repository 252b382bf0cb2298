package checkpoint

import (
	"slices"
	"strings"
)

// A Node is one line of a state's tree. A parent that is no resource, such as a Terraform module, has only a Name.
type Node struct {
	Label
	Name  string
	Depth int
}

// Tree returns each resource once, below its parent. Siblings go by name, because a state's order changes from one
// update to the next.
func (v Inventory) Tree() (tree []Node) {
	isResource := map[string]bool{}
	children := map[string][]int{}
	for i, r := range v.Resources {
		isResource[r.Address] = true
		children[r.Parent] = append(children[r.Parent], i)
	}
	var addChildren func(parent string, depth int)
	addChildren = func(parent string, depth int) {
		below := children[parent]
		slices.SortStableFunc(below, func(a, b int) int {
			return strings.Compare(v.Resources[a].Name, v.Resources[b].Name)
		})
		// This ends a cycle, and keeps two resources with one address from both getting the children.
		delete(children, parent)
		for _, i := range below {
			r := v.Resources[i]
			tree = append(tree, Node{r.Label(), r.Name, depth})
			addChildren(r.Address, depth+1)
		}
	}
	addChildren("", 0)
	for _, r := range v.Resources {
		if children[r.Parent] != nil && !isResource[r.Parent] {
			tree = append(tree, Node{Name: r.Parent})
			addChildren(r.Parent, 1)
		}
	}
	for _, r := range v.Resources {
		addChildren(r.Parent, 0) // Any resource that is still left is in a cycle of parents.
	}
	return tree
}
