package standin

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// GitLab stands in for GitLab.
type GitLab struct {
	service
	Projects []*Project
	// IsOld takes the list of a state's versions out of the schema.
	IsOld bool
}

// A Project has Terraform states.
type Project struct {
	Path   string
	States []*State
	// Closed hides the states from the token, as for the role Reporter.
	Closed bool
}

// A State has its versions oldest first.
type State struct {
	Name            string
	Versions        []Version
	Locked, Deleted bool
}

// StartGitLab starts the stand-in.
func StartGitLab(t testing.TB, projects ...*Project) *GitLab {
	t.Helper()
	g := &GitLab{Projects: projects}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/v4/projects", g.listProjects)
	routes.HandleFunc("GET /api/v4/groups/{group}/projects", g.listProjects)
	routes.HandleFunc("GET /api/v4/projects/{project}", g.readProject)
	routes.HandleFunc("GET /api/v4/projects/{project}/terraform/state/{name}/versions/{serial}", g.download)
	routes.HandleFunc("POST /api/graphql", g.query)
	g.start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Private-Token") != Token {
			http.Error(w, `{"message":"401 Unauthorized"}`, http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}), "Retry-After")
	return g
}

func (g *GitLab) project(path string) *Project {
	at := slices.IndexFunc(g.Projects, func(p *Project) bool { return p.Path == path })
	if at < 0 {
		return nil
	}
	return g.Projects[at]
}

func (p *Project) state(name string) *State {
	at := slices.IndexFunc(p.States, func(s *State) bool { return s.Name == name })
	if at < 0 || p.Closed {
		return nil
	}
	return p.States[at]
}

type listedProject struct {
	Path string `json:"path_with_namespace"`
}

func (g *GitLab) listProjects(w http.ResponseWriter, r *http.Request) {
	var all []listedProject
	for _, project := range g.Projects {
		if group := r.PathValue("group"); group == "" || strings.HasPrefix(project.Path, group+"/") {
			all = append(all, listedProject{project.Path})
		}
	}
	if len(all) == 0 {
		http.NotFound(w, r)
		return
	}
	number, _ := strconv.Atoi(r.URL.Query().Get("page"))
	number = max(1, number)
	items, hasNext := pageOf(all, (number-1)*pageSize)
	if hasNext {
		w.Header().Set("X-Next-Page", strconv.Itoa(number+1))
	}
	_ = json.NewEncoder(w).Encode(items)
}

func (g *GitLab) readProject(w http.ResponseWriter, r *http.Request) {
	project := g.project(r.PathValue("project"))
	if project == nil {
		http.NotFound(w, r)
		return
	}
	_ = json.NewEncoder(w).Encode(listedProject{project.Path})
}

func (g *GitLab) download(w http.ResponseWriter, r *http.Request) {
	project := g.project(r.PathValue("project"))
	if project.Closed {
		http.Error(w, `{"message":"403 Forbidden"}`, http.StatusForbidden)
		return
	}
	if state := project.state(r.PathValue("name")); state != nil {
		for _, v := range state.Versions {
			if strconv.Itoa(v.Serial) == r.PathValue("serial") {
				g.serveState(w, v)
				return
			}
		}
	}
	http.NotFound(w, r)
}
