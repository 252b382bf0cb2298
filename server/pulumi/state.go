package pulumi

import (
	"net/http"

	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) export(x *web.Exchange) error {
	version, err := web.OptionalVersion(x.Var("version"))
	if err != nil {
		return err
	}
	state, err := a.Inspect.Export(x.Context(), x.Caller, stackRef(x), inspect.Which{Version: version}, x.Origin())
	if err != nil {
		return err
	}
	return x.Send(state)
}

func (a adapter) outputs(x *web.Exchange) error {
	outputs, err := a.Inspect.Outputs(x.Context(), x.Caller, stackRef(x), x.Origin())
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
