package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/server/internal/web"
)

//go:embed templates assets
var files embed.FS

// A page is a template that takes a T.
type page[T any] struct{ *template.Template }

func newPage[T any](name string) page[T] {
	layout := template.New("layout.html").Funcs(functions)
	parsed, err := layout.ParseFS(files, "templates/layout.html", "templates/parts.html", "templates/"+name+".html")
	return page[T]{template.Must(parsed, err)}
}

// A frame is what a template gets: the page's own data, and what surrounds it.
type frame[T any] struct {
	Body       T
	Title      string
	Root, Here string
	Caller     auth.Caller
	Now        time.Time
	// Notice says what the last request did, and Problem why this one did nothing.
	Notice  notice
	Problem string
	// Form has what was typed, where a form is shown again.
	Form fields
}

type fields struct{ visit *visit }

func (f fields) Get(name string) string { return f.visit.field(name) }

func (f fields) Has(name, value string) bool { return slices.Contains(f.visit.form[name], value) }

// Nonce belongs in each form that changes something.
func (f frame[T]) Nonce() string { return newNonce(f.Now) }

// MayEverywhere decides only what to offer. The use cases decide the rest.
func (f frame[T]) MayEverywhere(action audit.Action) bool {
	return f.Caller.CanOn(action, stack.Pattern{})
}

// Section returns the first part of the page's path.
func (f frame[T]) Section() string {
	path, _, _ := strings.Cut(f.Here, "?")
	section, _, _ := strings.Cut(path, "/")
	return section
}

func (p page[T]) show(v *visit, title string, body T) error {
	now, err := v.Inspect.Now(v.Context())
	if err != nil {
		return err
	}
	if v.rejected != nil {
		rejected := frame[T]{Body: body, Title: title, Now: now, Problem: explain(v.rejected)}
		return p.write(v, web.StatusOf(v.rejected), rejected)
	}
	return p.write(v, http.StatusOK, frame[T]{Body: body, Title: title, Now: now, Notice: v.takeNotice()})
}

func (p page[T]) write(v *visit, status int, content frame[T]) error {
	content.Root, content.Here, content.Caller, content.Form = v.Root(), v.here(), v.Caller, fields{v}
	var text bytes.Buffer
	if err := p.Execute(&text, content); err != nil {
		return err
	}
	v.AnswerAs("text/html; charset=utf-8", status, text.Bytes())
	return nil
}

type failure struct {
	Message, RequestID string
	// Gone may be about a stack that can be undeleted.
	Gone bool
	// Stack leads to the one that the page is about, if that has a page of its own to show.
	Stack string
}

var failurePage = newPage[failure]("failure")

func (v *visit) fail(status int, err error) {
	v.Header().Del("Content-Disposition")
	body := failure{Message: explain(err), RequestID: v.From().RequestID, Gone: status == http.StatusGone}
	if role, isLacking := auth.RoleLacking(err); isLacking && status == http.StatusForbidden {
		body.Message = fmt.Sprintf("Your roles do not allow this: it takes the role %s.", role)
	}
	name := v.StackName()
	isBelowStack := name.Validate() == nil && strings.HasPrefix(v.here(), stackLink(name)+"/")
	if isBelowStack && v.canShowStack(status) {
		body.Stack = stackLink(name)
	}
	if err := failurePage.write(v, status, frame[failure]{Body: body, Title: http.StatusText(status)}); err != nil {
		http.Error(v, body.Message, status)
	}
}

// canShowStack reports whether the stack's own page may work, after another of its pages has failed with that status.
func (v *visit) canShowStack(status int) bool {
	if status != http.StatusNotFound && status != http.StatusGone {
		return status != http.StatusForbidden
	}
	_, err := v.currentStack()
	return err == nil
}

func (v *visit) asset() error {
	content, err := files.ReadFile("assets/" + v.Var("name"))
	if err != nil {
		return fault.Invalid.Errorf("there is no such file")
	}
	v.Header().Set("Cache-Control", "no-cache")
	v.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(v, v.Request, v.Var("name"), time.Time{}, bytes.NewReader(content))
	return nil
}
