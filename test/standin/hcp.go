package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// HCP stands in for HCP Terraform, with the one organization "acme".
type HCP struct {
	service
	Workspaces []*Workspace
}

// A Workspace has its versions oldest first, and the last is the current one.
type Workspace struct {
	Name, Project string
	Tags          []string
	Bindings      map[string]string
	Versions      []Version
	// Statuses has, by serial, those other than "finalized".
	Statuses map[int]string
	Locked   bool
	// Closed hides the versions from the token.
	Closed bool
}

type object struct {
	Type          string              `json:"type"`
	ID            string              `json:"id"`
	Attributes    *attributes         `json:"attributes,omitempty"`
	Relationships map[string]relation `json:"relationships,omitempty"`
}

type relation struct {
	Data *object `json:"data"`
}

type attributes struct {
	Name        string    `json:"name,omitempty"`
	Username    string    `json:"username,omitempty"`
	Key         string    `json:"key,omitempty"`
	Value       string    `json:"value,omitempty"`
	Locked      bool      `json:"locked,omitempty"`
	TagNames    []string  `json:"tag-names,omitempty"`
	Serial      int       `json:"serial,omitempty"`
	Status      string    `json:"status,omitempty"`
	Commit      string    `json:"vcs-commit-sha,omitempty"`
	CreatedAt   time.Time `json:"created-at,omitzero"`
	DownloadURL string    `json:"hosted-state-download-url,omitempty"`
}

// StartHCP starts the stand-in.
func StartHCP(t testing.TB, workspaces ...*Workspace) *HCP {
	t.Helper()
	h := &HCP{Workspaces: workspaces}
	routes := http.NewServeMux()
	route := func(path string, serve http.HandlerFunc) {
		routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+Token {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			serve(w, r)
		})
	}
	routes.HandleFunc("GET /api/v2/ping", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-RateLimit-Limit", "30")
		w.WriteHeader(http.StatusNoContent)
	})
	route("/api/v2/organizations", func(w http.ResponseWriter, r *http.Request) {
		writePage(w, r, []object{{Type: "organizations", ID: "acme"}})
	})
	route("/api/v2/organizations/acme/projects", h.listProjects)
	route("/api/v2/organizations/acme/workspaces", h.listWorkspaces)
	route("/api/v2/workspaces/{id}", h.inWorkspace(h.readWorkspace))
	route("/api/v2/workspaces/{id}/effective-tag-bindings", h.inWorkspace(listBindings))
	route("/api/v2/workspaces/{id}/current-state-version", h.inWorkspace(h.readCurrent))
	route("/api/v2/state-versions", h.listVersions)
	route("/api/v2/state-versions/{id}", h.ofVersion(h.readVersion))
	route("/api/state-versions/{id}/hosted_state", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/v1/object/"+r.PathValue("id")+"?signature=a-secret", http.StatusFound)
	})
	routes.HandleFunc("GET /v1/object/{id}", h.ofVersion(func(w http.ResponseWriter, _ *http.Request, _ *Workspace, v Version) {
		h.serveState(w, v)
	}))
	h.start(t, routes, "X-RateLimit-Reset")
	return h
}

func writePage(w http.ResponseWriter, r *http.Request, all []object) {
	number, _ := strconv.Atoi(cmp.Or(r.URL.Query().Get("page[number]"), "1"))
	items, hasNext := pageOf(all, (number-1)*pageSize)
	next := "null"
	if hasNext {
		next = strconv.Itoa(number + 1)
	}
	data, _ := json.Marshal(append([]object{}, items...))
	fmt.Fprintf(w, `{"data":%s,"meta":{"pagination":{"current-page":%d,"next-page":%s}}}`, data, number, next)
}

func writeOne(w http.ResponseWriter, one object, included ...object) {
	_ = json.NewEncoder(w).Encode(struct {
		Data     object   `json:"data"`
		Included []object `json:"included,omitempty"`
	}{one, included})
}

func (h *HCP) named(name string) *Workspace {
	at := slices.IndexFunc(h.Workspaces, func(w *Workspace) bool { return w.Name == name })
	if at < 0 {
		return nil
	}
	return h.Workspaces[at]
}

func (h *HCP) inWorkspace(serve func(http.ResponseWriter, *http.Request, *Workspace)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if workspace := h.named(strings.TrimPrefix(r.PathValue("id"), "ws-")); workspace != nil {
			serve(w, r, workspace)
			return
		}
		http.NotFound(w, r)
	}
}

func (h *HCP) ofVersion(serve func(http.ResponseWriter, *http.Request, *Workspace, Version)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, workspace := range h.Workspaces {
			for _, v := range workspace.Versions {
				if h.describeVersion(workspace, v).ID == r.PathValue("id") && !workspace.Closed {
					serve(w, r, workspace, v)
					return
				}
			}
		}
		http.NotFound(w, r)
	}
}

func projectID(name string) string { return fmt.Sprintf("prj-%x", name) }

func (h *HCP) listProjects(w http.ResponseWriter, r *http.Request) {
	var all []object
	for _, workspace := range h.Workspaces {
		all = append(all, object{Type: "projects", ID: projectID(workspace.Project), Attributes: &attributes{Name: workspace.Project}})
	}
	writePage(w, r, all)
}

func (h *HCP) describeWorkspace(workspace *Workspace) object {
	var current relation
	if count := len(workspace.Versions); count > 0 {
		current.Data = &object{Type: "state-versions", ID: h.describeVersion(workspace, workspace.Versions[count-1]).ID}
	}
	return object{
		Type: "workspaces", ID: "ws-" + workspace.Name,
		Attributes: &attributes{Name: workspace.Name, Locked: workspace.Locked, TagNames: workspace.Tags},
		Relationships: map[string]relation{
			"project": {&object{Type: "projects", ID: projectID(workspace.Project)}}, "current-state-version": current,
		},
	}
}

func (h *HCP) listWorkspaces(w http.ResponseWriter, r *http.Request) {
	var all []object
	for _, workspace := range h.Workspaces {
		all = append(all, h.describeWorkspace(workspace))
	}
	writePage(w, r, all)
}

func (h *HCP) readWorkspace(w http.ResponseWriter, _ *http.Request, workspace *Workspace) {
	writeOne(w, h.describeWorkspace(workspace))
}

func listBindings(w http.ResponseWriter, r *http.Request, workspace *Workspace) {
	var all []object
	for key, value := range workspace.Bindings {
		all = append(all, object{Type: "effective-tag-bindings", ID: key, Attributes: &attributes{Key: key, Value: value}})
	}
	writePage(w, r, all)
}

func (h *HCP) describeVersion(workspace *Workspace, v Version) object {
	id := fmt.Sprintf("sv-%s-%d", workspace.Name, v.Serial)
	return object{
		Type: "state-versions", ID: id,
		Attributes: &attributes{
			Serial: v.Serial, CreatedAt: v.At, Status: cmp.Or(workspace.Statuses[v.Serial], "finalized"),
			Commit: fmt.Sprint("commit", v.Serial), DownloadURL: h.URL + "/api/state-versions/" + id + "/hosted_state",
		},
		Relationships: map[string]relation{"created-by": {&object{Type: "users", ID: "user-" + v.Author}}},
	}
}

func (h *HCP) readCurrent(w http.ResponseWriter, r *http.Request, workspace *Workspace) {
	if workspace.Closed || len(workspace.Versions) == 0 {
		http.NotFound(w, r)
		return
	}
	writeOne(w, h.describeVersion(workspace, workspace.Versions[len(workspace.Versions)-1]))
}

func (h *HCP) listVersions(w http.ResponseWriter, r *http.Request) {
	workspace := h.named(r.URL.Query().Get("filter[workspace][name]"))
	if workspace == nil || workspace.Closed || r.URL.Query().Get("filter[organization][name]") != "acme" {
		http.NotFound(w, r)
		return
	}
	var all []object
	for _, v := range slices.Backward(workspace.Versions) {
		all = append(all, h.describeVersion(workspace, v))
	}
	if len(all) > pageSize {
		all = slices.Insert(all, pageSize, all[pageSize-1]) // as when a write has shifted the pages
	}
	writePage(w, r, all)
}

func (h *HCP) readVersion(w http.ResponseWriter, r *http.Request, workspace *Workspace, v Version) {
	var included []object
	if r.URL.Query().Get("include") == "created_by" {
		included = append(included, object{Type: "users", ID: "user-" + v.Author, Attributes: &attributes{Username: v.Author}})
	}
	writeOne(w, h.describeVersion(workspace, v), included...)
}
