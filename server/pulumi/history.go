package pulumi

import (
	"math"
	"net/http"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/server/internal/web"
)

type updateInfo struct {
	Version     int                            `json:"version"`
	Kind        history.Kind                   `json:"kind"`
	Result      string                         `json:"result"`
	StartTime   int64                          `json:"startTime"`
	EndTime     int64                          `json:"endTime"`
	Message     string                         `json:"message"`
	Environment map[string]string              `json:"environment"`
	Config      map[string]history.ConfigValue `json:"config"`
	Changes     map[string]int                 `json:"resourceChanges,omitempty"`
	Resources   int                            `json:"resourceCount"`

	// The CLI ignores these two, which are for people who read the route.
	UpdateID    string  `json:"updateID"`
	RequestedBy account `json:"requestedBy"`
}

func infoOf(v history.Version) updateInfo {
	info := updateInfo{
		Version: v.Number, Kind: v.PulumiKind(), Result: "failed",
		StartTime: v.StartedAt.Unix(), EndTime: max(0, v.EndedAt.Unix()),
		Message: v.Program.Message, Environment: v.Program.Environment, Config: v.Program.Config,
		Changes: v.Changes, Resources: v.State.Resources,
		UpdateID: v.ID.String(), RequestedBy: account{Login: v.Author, Name: v.Author},
	}
	switch v.Result {
	case history.Succeeded:
		info.Result = "succeeded"
	case history.Running:
		info.Result = "in-progress"
	default:
	}
	if v.Damage != nil {
		info.Message = fault.Message(v.Damage)
	}
	return info
}

func (a adapter) history(x *web.Exchange) error {
	size, err := x.QueryNumber("pageSize")
	if err != nil {
		return err
	}
	page, err := x.QueryNumber("page")
	if err != nil {
		return err
	}
	skip := max(0, page-1) * size
	if size == 0 {
		size = math.MaxInt32
	}
	timeline, err := a.Inspect.Timeline(x.Context(), x.Caller, stackRef(x), skip, size)
	if err != nil {
		return err
	}
	infos := make([]updateInfo, len(timeline.Versions))
	for i, version := range timeline.Versions {
		infos[i] = infoOf(version)
	}
	return web.Reply(x, struct {
		Updates []updateInfo `json:"updates"`
	}{infos})
}

// latest is where `pulumi config refresh` gets the config that it writes over the user's file, so it never answers
// with a config that is merely unknown.
func (a adapter) latest(x *web.Exchange) error {
	newest, err := a.Inspect.Latest(x.Context(), x.Caller, x.StackName())
	switch {
	case err != nil:
		return err
	case newest.Damage != nil:
		return newest.Damage
	case newest.Program.Config == nil:
		return fault.NotFound.Errorf("no program has run on stack %s yet", x.StackName())
	}
	return web.Reply(x, struct {
		Info updateInfo `json:"info"`
	}{infoOf(newest)})
}

// result is what the CLI polls after an import. Without a continuation token it asks only once.
func (a adapter) result(x *web.Exchange) error {
	result, err := a.Inspect.Result(x.Context(), x.Caller, x.StackName(), x.Var("update"))
	if err != nil {
		return err
	}
	status := string(result)
	switch result {
	case "":
		status = "not started"
	case history.Expired:
		status = string(history.Failed)
	default:
	}
	return web.Reply(x, struct {
		Status string     `json:"status"`
		Events []struct{} `json:"events"`
	}{Status: status})
}

func (a adapter) events(x *web.Exchange) error {
	if x.Query("type") != "" {
		return fault.Invalid.Errorf(
			"Statekeep cannot filter by event type, whose codes Pulumi does not publish: use --urn, or --output json")
	}
	events, err := a.Inspect.Events(x.Context(), x.Caller, x.StackName(), x.Var("update"))
	if err != nil {
		return err
	}
	if urn := x.Query("urn"); urn != "" {
		events = events.About(urn)
	}
	x.Answer(http.StatusOK, events.Text())
	return nil
}
