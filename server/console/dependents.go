package console

import "github.com/statekeep/statekeep/internal/inspect"

type dependentList struct {
	Stack      header
	Dependents paged[dependent]
	Unread     paged[inspect.Unread]
	Hidden     int
}

// A dependent has only the first of its resources, and counts the rest in More.
type dependent struct {
	inspect.Dependent
	More int
}

var dependentsPage = newPage[dependentList]("dependents")

func (v *visit) dependents() error {
	const resourcesOfEach = 3
	of, err := v.currentStack()
	if err != nil {
		return err
	}
	found, err := v.Inspect.Dependents(v.Context(), v.Caller, of.Name)
	if err != nil {
		return err
	}
	dependents := make([]dependent, len(found.Stacks))
	for i, d := range found.Stacks {
		dependents[i] = dependent{Dependent: d, More: max(0, len(d.Resources)-resourcesOfEach)}
		dependents[i].Resources = d.Resources[:min(len(d.Resources), resourcesOfEach)]
	}
	return dependentsPage.show(v, of.Name.String()+" dependents", dependentList{
		Stack: v.header(of, "dependents"), Hidden: found.Hidden,
		Dependents: paging[dependent]{items: stacksPerPage}.page(v, dependents),
		Unread:     paging[inspect.Unread]{parameter: "unread", items: 10}.page(v, found.Unread),
	})
}
