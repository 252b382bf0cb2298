package pulumi

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) export(x *web.Exchange) error {
	version, err := web.OptionalVersion(x.Var("version"))
	if err != nil {
		return err
	}
	var state history.Download
	if version == 0 && exportsForReferences(x.Request.UserAgent()) {
		state, err = a.Inspect.ExportForReference(x.Context(), x.Caller, x.StackName(), x.Origin())
	} else {
		state, err = a.Inspect.Export(x.Context(), x.Caller, stackRef(x), inspect.Which{Version: version}, x.Origin())
	}
	if err != nil {
		return err
	}
	return x.Send(state)
}

// exportsForReferences reports whether a CLI is from before the route for outputs.
// A User-Agent reads "pulumi-cli/1 (v3.259.0; linux)".
func exportsForReferences(userAgent string) bool {
	var major, minor int
	_, err := fmt.Sscanf(strings.Replace(userAgent, "(v", "(", 1), "pulumi-cli/1 (%d.%d", &major, &minor)
	return err == nil && slices.Compare([]int{major, minor}, []int{3, 259}) <= 0
}

func (a adapter) outputs(x *web.Exchange) error {
	outputs, err := a.Inspect.OutputsForPulumi(x.Context(), x.Caller, x.StackName(), x.Origin())
	if err == nil {
		x.Answer(http.StatusOK, outputs)
	}
	return err
}

func (a adapter) importState(x *web.Exchange) error {
	imported, err := a.Undo.Import(x.Context(), x.Caller, x.StackName(), a.stateBody(x), x.Origin())
	if err != nil {
		return err
	}
	return web.Reply(x, struct {
		UpdateID string `json:"updateId"`
	}{imported.Version.ID.String()})
}
