package checkpoint_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint"
)

func TestATreeHasEachResourceOnce(t *testing.T) {
	// Each resource is written child<parent, and each level of the tree as a dot.
	for resources, want := range map[string]string{
		"c a e<a b<a d<b": "a .b ..d .e c",
		"b<a a":           "a .b",
		"a<m b c<m":       "b m .a .c",
		"a a b<a":         "a .b a",
		"a<a":             "a",
		"a<b b<a c<a":     "a .b .c",
	} {
		var inventory checkpoint.Inventory
		for resource := range strings.FieldsSeq(resources) {
			name, parent, _ := strings.Cut(resource, "<")
			inventory.Resources = append(inventory.Resources,
				checkpoint.Resource{Address: name, Name: name, Parent: parent})
		}
		var got []string
		for _, node := range inventory.View().Tree() {
			got = append(got, strings.Repeat(".", node.Depth)+node.Name)
		}
		require.Equal(t, want, strings.Join(got, " "), resources)
	}
}
