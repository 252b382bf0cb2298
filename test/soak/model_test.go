package soak_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"
)

// A verb is something that a client of either tool asks of a stack.
type verb string

const (
	lock     verb = "lock"     // Terraform's LOCK
	unlock   verb = "unlock"   // and its UNLOCK
	write    verb = "write"    // and its POST
	release  verb = "release"  // the unlock of its cloud and remote backends, which is never refused
	begin    verb = "begin"    // a Pulumi update, which is also told its base
	save     verb = "save"     // one more resource, in its journal
	replace  verb = "replace"  // all its resources, in a checkpoint
	complete verb = "complete" // its end
	cancel   verb = "cancel"   // of one update, by someone else
	evict    verb = "evict"    // whoever holds the lock
	rollBack verb = "roll back"
	read     verb = "read"
	audit    verb = "audit"  // of every version
	revoke   verb = "revoke" // a token, which a read then uses
)

// revoked is the content of a token that no longer works. One that works has none.
const revoked = "revoked"

// A request is the input of an operation.
type request struct {
	Verb verb
	// Holder is the lock that it takes or claims, and Mark what it writes. No two writes have the same.
	Holder, Mark string
	// Head is the version that a rollback was planned at, and To the one that it goes back to.
	Head, To int
	// Unconfirmed is set for the end of an update whose last checkpoint was not acknowledged.
	Unconfirmed bool
}

type result string

const (
	done    result = "done"
	refused result = "refused"
	// failed is for an update that ends as failed, because its last checkpoint did not get through.
	failed result = "failed"
	// unknown is for a request that failed or went unanswered. It may take effect at any later time, or never.
	unknown result = "unknown"
)

// An answer is the output of an operation.
type answer struct {
	Result result
	// Seen is the content that it was given, or for an audit that of each version.
	Seen string
	// Excuse is what a server said with a 503.
	Excuse string
}

// A model is what one stack or token must behave like. A content is its marks, sorted.
type model struct {
	holder string
	// updating is set while the holder is a Pulumi update, which ends in exactly one version.
	updating bool
	content  string
	// versions has each one's content, and a semicolon.
	versions string
}

func (m model) committed(content string) model {
	m.content, m.versions = content, m.versions+content+";"
	return m
}

func (m model) freed() model {
	if m.updating {
		m = m.committed(m.content)
	}
	m.holder, m.updating = "", false
	return m
}

func contentOf(marks ...string) string {
	return strings.TrimSpace(strings.Join(slices.Sorted(slices.Values(marks)), " "))
}

// apply returns the stack after a request, what the request sees, and whether it is allowed.
func (m model) apply(r request) (_ model, seen string, allowed bool) {
	mine := m.holder == r.Holder
	switch r.Verb {
	case lock, begin:
		taken := m
		taken.holder, taken.updating = r.Holder, r.Verb == begin
		if r.Verb == begin {
			seen = m.content
		}
		return taken, seen, m.holder == ""
	case unlock:
		return m.freed(), "", mine || m.holder == ""
	case write:
		return m.committed(r.Mark), "", mine
	case save:
		m.content = contentOf(append(strings.Fields(m.content), r.Mark)...)
		return m, "", mine
	case replace:
		m.content = r.Mark
		return m, "", mine
	case complete:
		return m.freed(), "", mine
	case cancel, release:
		if mine {
			m = m.freed()
		}
		return m, "", true
	case evict:
		return m.freed(), "", true
	case rollBack:
		versions := strings.Split(m.versions, ";")
		if m.holder != "" || len(versions)-1 != r.Head {
			return m, "", false
		}
		return m.committed(versions[r.To-1]), "", true
	case revoke:
		m.content = revoked
		return m, "", true
	case audit:
		return m, m.versions, true
	default:
		return m, m.content, true
	}
}

func (m model) step(r request, a answer) (bool, model) {
	next, seen, allowed := m.apply(r)
	switch {
	case a.Result == done:
		return allowed && seen == a.Seen, next
	case a.Result == failed:
		return allowed && r.Unconfirmed, next
	case a.Result == unknown && allowed:
		return true, next
	case a.Result == unknown:
		return true, m
	case r.Verb == rollBack: // also refused where it would change nothing
		return !allowed || next.content == m.content, m
	case r.Verb == cancel: // of an update that has completed
		return m.holder != r.Holder, m
	default:
		return !allowed, m
	}
}

var stackModel = porcupine.Model{
	Init: func() any { return model{} },
	Step: func(state, input, output any) (bool, any) {
		return state.(model).step(input.(request), output.(answer))
	},

	DescribeOperation: func(input, output any) string { return fmt.Sprintf("%v → %v", input, output) },
}
