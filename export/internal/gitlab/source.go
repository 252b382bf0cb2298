package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/statekeep/statekeep/export/internal/remote"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/fault"
)

// mostGuesses bounds the serials that are tried on a server that cannot list them. A serial can be any number.
const mostGuesses = 10_000

// A source is one state of a project.
type source struct {
	client        *Client
	project, name string
}

func (s source) open(ctx context.Context) (stream.History, error) {
	now, err := s.client.readState(ctx, s.project, s.name, stateFields)
	switch {
	case err != nil:
		return stream.History{}, err
	case !now.LockedAt.IsZero():
		return stream.History{}, fault.Conflict.Errorf(
			"it is locked there: wait, or if that run is dead, unlock it there")
	case now.LatestVersion == nil:
		return stream.History{}, nil
	}
	latest := *now.LatestVersion

	var h stream.History
	earlier, err := s.before(ctx, latest)
	isGuessed := errors.Is(err, errUnknownField)
	if isGuessed {
		earlier = guessBefore(latest, &h)
	} else if err != nil {
		return stream.History{}, err
	}
	versions := slices.Concat(earlier, []version{latest})
	for _, v := range versions {
		// A state that is removed and made again starts its serials anew.
		h.Index = append(h.Index, stream.Mark{Key: fmt.Sprintf("%s %d %d", now.ID, now.CreatedAt.Unix(), v.Serial)})
	}
	h.Read = func(ctx context.Context, i int) (stream.Entry, error) {
		return s.read(ctx, versions[i], isGuessed && i < len(earlier))
	}
	return h, nil
}

// before lists the versions before the latest, the oldest first.
func (s source) before(ctx context.Context, latest version) ([]version, error) {
	all, err := s.client.listVersions(ctx, s.project, s.name)
	if slices.ContainsFunc(all, func(v version) bool { return v.Serial > latest.Serial }) {
		return nil, fault.Conflict.Errorf("it is being written there: try again")
	}
	slices.SortFunc(all, func(a, b version) int { return cmp.Compare(a.Serial, b.Serial) })
	return slices.DeleteFunc(all, func(v version) bool { return v.Serial == latest.Serial }), err
}

// guessBefore returns every serial that a version before the latest could have, and notes in h what that leaves out.
// Each gets the latest's time, so that retention takes none for older than it is.
func guessBefore(latest version, h *stream.History) []version {
	first := latest.Serial - min(latest.Serial, mostGuesses)
	if first > 0 {
		h.Gaps = append(h.Gaps, fmt.Sprintf("this GitLab cannot list versions, and no serial below %d was read", first))
	}
	if latest.Serial > 1 {
		h.Notes = append(h.Notes, "this GitLab cannot list versions, so the earlier ones lack their times and authors")
	}
	var guesses []version
	for serial := first; serial < latest.Serial; serial++ {
		guesses = append(guesses, version{Serial: serial, CreatedAt: latest.CreatedAt})
	}
	return guesses
}

// read returns an entry with neither a state nor a problem for a guess that was wrong.
func (s source) read(ctx context.Context, v version, isGuess bool) (stream.Entry, error) {
	where := fmt.Sprint("serial ", v.Serial)
	entry := stream.Entry{Version: stream.TerraformWrite(v.CreatedByUser.Username, v.CreatedAt)}
	text, status, err := s.client.download(ctx, s.project, s.name, v.Serial)
	switch {
	case err == nil:
		return stream.ServedState(entry.Version, where, text)
	case isGuess && status == http.StatusNotFound:
		return entry, nil
	case remote.Withholds(status):
		return entry, stream.Withheld(fmt.Errorf("%s: %w", where, err))
	}
	return entry, fmt.Errorf("%s: %w", where, err)
}
