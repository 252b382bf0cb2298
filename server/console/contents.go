package console

import (
	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/inspect"
)

// A listing is a page of what one state holds.
type listing[T any] struct {
	Stack header
	inspect.Which
	Opaque  string
	List    paged[T]
	Pending paged[checkpoint.Operation]
}

func (l listing[T]) IsRefused() bool { return l.Refused != uuid.Nil }

var (
	resourcesPage = newPage[listing[checkpoint.Node]]("resources")
	outputsPage   = newPage[listing[checkpoint.Output]]("outputs")

	nodePaging = paging[checkpoint.Node]{items: 250, bytes: pageText, weigh: func(n checkpoint.Node) int {
		return weighLabel(n.Label) + weightOf(n.Name)
	}}
	outputPaging = paging[checkpoint.Output]{items: 100, bytes: pageText, weigh: func(o checkpoint.Output) int {
		return weightOf(o.Name, string(o.Value))
	}}
	pendingPaging = paging[checkpoint.Operation]{parameter: "pending", items: 20}
)

func (v *visit) resources() error {
	list := func(c inspect.Contents) []checkpoint.Node { return c.Tree }
	return showContents(v, "resources", resourcesPage, nodePaging, list)
}

func (v *visit) outputs() error {
	list := func(c inspect.Contents) []checkpoint.Output { return c.Outputs }
	return showContents(v, "outputs", outputsPage, outputPaging, list)
}

func showContents[T any](
	v *visit, tab string, page page[listing[T]], split paging[T], list func(inspect.Contents) []T,
) error {
	which, err := v.which()
	if err != nil {
		return err
	}
	contents, err := v.Inspect.Contents(v.Context(), v.Caller, v.StackName(), which, v.field("q"))
	if err != nil {
		return err
	}
	return page.show(v, contents.Stack.Name.String()+" "+tab, listing[T]{
		Stack: v.header(contents.Stack, tab), Which: which, Opaque: contents.Opaque,
		List: split.page(v, list(contents)), Pending: pendingPaging.page(v, contents.Pending),
	})
}
