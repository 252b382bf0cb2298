package cloud

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/statekeep/statekeep/history"
)

const updatesPerPage = 100

type updateInfo struct {
	Version            int
	Kind               history.Kind
	Result             history.Result
	StartTime, EndTime int64
	Message            string
	Environment        map[string]string
	Config             map[string]history.ConfigValue
	ResourceChanges    map[string]int
}

// An update comes flat from some servers, and from Pulumi Cloud with its details in Info.
type update struct {
	updateInfo

	UpdateID    string
	Info        *updateInfo
	RequestedBy struct{ GithubLogin, Name string }
}

func (u update) version() history.Version {
	info := cmp.Or(u.Info, &u.updateInfo)
	number := cmp.Or(u.Version, info.Version)
	return history.Version{
		Source:    &history.Source{Key: cmp.Or(u.UpdateID, fmt.Sprintf("%d@%d", number, info.StartTime))},
		Number:    number,
		Kind:      info.Kind,
		Result:    info.Result,
		Author:    cmp.Or(u.RequestedBy.GithubLogin, u.RequestedBy.Name),
		StartedAt: time.Unix(info.StartTime, 0),
		EndedAt:   time.Unix(max(info.StartTime, info.EndTime), 0),
		Changes:   info.ResourceChanges,
		Program:   history.Program{Message: info.Message, Environment: info.Environment, Config: info.Config},
	}
}

// versions returns the stack's updates, oldest first. It stops at a page with nothing new, which also ends the listing
// on a server that ignores paging.
func (s source) versions(ctx context.Context) ([]history.Version, error) {
	byNumber := map[int]history.Version{}
	for page := 1; ; page++ {
		route := fmt.Sprintf("%s/updates?output-type=service&pageSize=%d&page=%d", pathOf(s.name), updatesPerPage, page)
		answer, err := call[struct{ Updates []update }](ctx, s.service, http.MethodGet, route, nil)
		if err != nil {
			return nil, err
		}
		known := len(byNumber)
		for _, u := range answer.Updates {
			if v := u.version(); v.Number > 0 {
				byNumber[v.Number] = v
			}
		}
		if _, hasFirst := byNumber[1]; hasFirst || len(byNumber) == known {
			break
		}
	}
	oldestFirst := func(a, b history.Version) int { return cmp.Compare(a.Number, b.Number) }
	return slices.SortedFunc(maps.Values(byNumber), oldestFirst), nil
}
