package inspect

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// A directory is a server's copy of the stacks' names, tools and tags. No index of the catalog finds a word inside a
// name, or counts what a caller's grants reach.
type directory struct {
	stamp    uuid.UUID
	projects []listedProject
}

type listedProject struct {
	pattern stack.Pattern
	stacks  []listedStack
}

type listedStack struct {
	id   uuid.UUID
	name stack.Name
	// text is all that a search looks at, in lower case.
	text string
}

// directory returns the one that q shows. It reads the stacks only if they have changed since the call before.
func (s *Service) directory(ctx context.Context, q catalog.Querier) (*directory, error) {
	stamp, err := registry.DirectoryStamp(ctx, q)
	if err != nil {
		return nil, err
	}
	if last := s.lastDirectory.Load(); last != nil && last.stamp == stamp {
		return last, nil
	}
	entries, err := registry.Directory(ctx, q)
	if err != nil {
		return nil, err
	}
	fresh := &directory{stamp: stamp}
	for _, entry := range entries {
		fresh.add(entry)
	}
	s.lastDirectory.Store(fresh)
	return fresh, nil
}

func (d *directory) add(entry registry.DirectoryEntry) {
	pattern := stack.WholeProject(entry.Name.Org, entry.Name.Project)
	if len(d.projects) == 0 || d.projects[len(d.projects)-1].pattern != pattern {
		d.projects = append(d.projects, listedProject{pattern: pattern})
	}
	about := []string{entry.Name.String(), string(entry.Tool)}
	for name, value := range entry.Tags {
		about = append(about, name+"="+value)
	}
	listed := listedStack{id: entry.ID, name: entry.Name, text: strings.ToLower(strings.Join(about, " "))}
	project := &d.projects[len(d.projects)-1]
	project.stacks = append(project.stacks, listed)
}

// find returns the stacks that the caller may see and that have each word of text, in the order of their names.
func (d *directory) find(caller auth.Caller, text string) []uuid.UUID {
	words := strings.Fields(strings.ToLower(text))
	var found []uuid.UUID
	for _, project := range d.projects {
		if !caller.CanWithin(audit.ViewStack, project.pattern) {
			continue
		}
		seesAll := caller.CanOn(audit.ViewStack, project.pattern)
		for i := range project.stacks {
			listed := &project.stacks[i]
			if listed.mentions(words) && (seesAll || caller.Can(audit.ViewStack, listed.name)) {
				found = append(found, listed.id)
			}
		}
	}
	return found
}

// under returns the stacks that any of the rules matches, some of them twice.
func (d *directory) under(rules stack.StandingRules) []uuid.UUID {
	var found []uuid.UUID
	for _, rule := range rules {
		for _, project := range d.projects {
			if !rule.Pattern.Meets(project.pattern) {
				continue
			}
			for _, listed := range project.stacks {
				if rule.Pattern.Matches(listed.name) {
					found = append(found, listed.id)
				}
			}
		}
	}
	return found
}

func (s *listedStack) mentions(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(s.text, word) })
}
