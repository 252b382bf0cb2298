package hcp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-tfe"

	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

type workspace struct {
	client  *Client
	org, id string
	// projects has the organization's by their IDs.
	projects map[string]string
}

func (w workspace) open(ctx context.Context) (stream.History, error) {
	// The list may be hours old by now.
	now, err := w.client.api.Workspaces.ReadByID(ctx, w.id)
	if err != nil {
		return stream.History{}, fmt.Errorf("reading the workspace: %w", err)
	}
	if now.Locked {
		return stream.History{}, fault.Conflict.Errorf("it is locked there: wait for its run, or unlock it there")
	}
	versions, err := w.versions(ctx, now)
	if errors.Is(err, tfe.ErrResourceNotFound) {
		return stream.History{}, errors.New("the token may not read its state versions")
	}
	if err != nil {
		return stream.History{}, err
	}
	tags, err := w.tags(ctx, now)
	if err != nil {
		return stream.History{}, fmt.Errorf("reading its tags: %w", err)
	}

	h := stream.History{Tags: tags}
	for _, version := range versions {
		h.Index = append(h.Index, stream.Mark{Key: version.ID})
	}
	h.Read = func(ctx context.Context, i int) (stream.Entry, error) { return w.client.read(ctx, versions[i]) }
	return h, nil
}

// versions returns all that were ever the workspace's state, the oldest first and the current one last.
func (w workspace) versions(ctx context.Context, of *tfe.Workspace) ([]*tfe.StateVersion, error) {
	current, err := w.client.api.StateVersions.ReadCurrent(ctx, w.id)
	hasNone := errors.Is(err, tfe.ErrResourceNotFound) && of.CurrentStateVersion == nil
	if err != nil && !hasNone {
		return nil, err
	}
	listed, err := w.listVersions(ctx, of.Name)
	switch {
	case err != nil:
		return nil, err
	case hasNone && len(listed) > 0:
		return nil, errors.New("it has state versions, and the server names none as the current one")
	case hasNone:
		return nil, nil
	}
	at := slices.IndexFunc(listed, func(v *tfe.StateVersion) bool { return v.ID == current.ID })
	if at < 0 {
		return append(listed, current), nil
	}
	if at < len(listed)-1 {
		// The versions that follow the current one are a write since it was read, unless it is still the current one.
		again, err := w.client.api.StateVersions.ReadCurrent(ctx, w.id)
		if err != nil {
			return nil, err
		}
		if again.ID != current.ID {
			return nil, fault.Conflict.Errorf("it is being written there: try again")
		}
	}
	return append(slices.Delete(listed, at, at+1), current), nil
}

// listVersions asks for every status, so that a version whose content was deleted shows in the report.
func (w workspace) listVersions(ctx context.Context, name string) ([]*tfe.StateVersion, error) {
	var newestFirst []*tfe.StateVersion
	seen := map[string]bool{}
	err := eachPage(func(page tfe.ListOptions) (*tfe.Pagination, error) {
		options := &tfe.StateVersionListOptions{ListOptions: page, Organization: w.org, Workspace: name}
		list, err := w.client.api.StateVersions.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, version := range list.Items {
			wasNeverSaved := version.Status == tfe.StateVersionPending || version.Status == tfe.StateVersionDiscarded
			if !seen[version.ID] && !wasNeverSaved {
				newestFirst = append(newestFirst, version)
			}
			seen[version.ID] = true // A write shifts the pages.
		}
		return list.Pagination, nil
	})
	slices.Reverse(newestFirst)
	return newestFirst, err
}

// tags returns all that a cloud block can select the workspace by.
func (w workspace) tags(ctx context.Context, of *tfe.Workspace) (stack.Tags, error) {
	tags := stack.Tags{}
	for _, name := range of.TagNames {
		tags[name] = ""
	}
	if of.Project != nil && w.projects[of.Project.ID] != "" {
		tags[stack.ProjectTag] = w.projects[of.Project.ID]
	}
	bindings, err := w.client.api.Workspaces.ListEffectiveTagBindings(ctx, w.id)
	if errors.Is(err, tfe.ErrResourceNotFound) {
		return tags, nil // Older servers have no tags with values.
	}
	for _, binding := range bindings {
		tags[binding.Key] = binding.Value
	}
	return tags, err
}
