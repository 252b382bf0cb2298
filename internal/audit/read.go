package audit

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Query selects entries. What is left zero selects all.
type Query struct {
	// User is the name of a user or of a token, in any case.
	User  string
	Token string
	// Stack, unless zero, selects the entries that have its name, and those of the stack with its ID under any name.
	Stack Subject
	// Action is a whole one, or the part before or after its dot.
	Action string
	// Among, unless empty, leaves out all other actions.
	Among []Action
	// Since is the first time to include, and Until the first to leave out.
	Since, Until time.Time
	NewestFirst  bool
	OnlyChanges  bool
	// After is the last entry that the reader has.
	After Cursor
}

// A Subject is a stack that entries are about.
type Subject struct {
	Name string
	ID   uuid.UUID
}

// LastCalled returns the ID of the stack that last had an entry under a name, or the nil ID.
func LastCalled(ctx context.Context, q catalog.Querier, name stack.Name) (uuid.UUID, error) {
	id, _, err := catalog.Value[uuid.UUID](ctx, q, `
		SELECT stack_id FROM audit_entries WHERE stack_name = $1 AND stack_id IS NOT NULL
		ORDER BY at DESC, id DESC LIMIT 1`, name.String())
	return id, err
}

// LastOf returns the ID of the newest entry with one of the actions, or the nil ID.
func LastOf(ctx context.Context, q catalog.Querier, actions ...Action) (uuid.UUID, error) {
	id, _, err := catalog.Value[uuid.UUID](ctx, q,
		`SELECT id FROM audit_entries WHERE `+isAmong(actions)+` ORDER BY at DESC, id DESC LIMIT 1`)
	return id, err
}

// A Cursor is an entry's place in the log.
type Cursor struct {
	micros int64
	id     uuid.UUID
}

// Cursor returns the entry's place.
func (e Entry) Cursor() Cursor { return Cursor{e.At.UnixMicro(), e.ID} }

// String is empty for the zero Cursor.
func (c Cursor) String() string {
	if c == (Cursor{}) {
		return ""
	}
	return fmt.Sprintf("%d_%s", c.micros, c.id)
}

// ParseCursor reverses [Cursor.String].
func ParseCursor(text string) (Cursor, error) {
	at, rest, _ := strings.Cut(text, "_")
	micros, err := strconv.ParseInt(at, 10, 64)
	id, invalid := uuid.Parse(rest)
	if text != "" && (err != nil || invalid != nil) {
		return Cursor{}, fault.Invalid.Errorf("%.70q is not a place in the audit log", text)
	}
	return Cursor{micros, id}, nil
}

func (q Query) statement(limit int) (statement string, args []any) {
	conditions := `1 = 1`
	where := func(applies bool, condition string, values ...any) {
		if !applies {
			return
		}
		for _, value := range values {
			args = append(args, value)
			condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(args)), 1)
		}
		conditions += " AND " + condition
	}
	beyond, order := `(at, id) > (?, ?)`, `at, id`
	if q.NewestFirst {
		beyond, order = `(at, id) < (?, ?)`, `at DESC, id DESC`
	}
	user := Storable(q.User)
	where(q.User != "", `(lower(user_name) IN (lower(?), lower(?)) OR lower(token_name) = lower(?))`,
		user, "token:"+user, user)
	where(q.Token != "", `token_name = ?`, Storable(q.Token))
	action := Storable(q.Action)
	where(q.Action != "", `(action = ? OR substr(action, 1, ?) = ? OR substr(action, length(action) - ?) = ?)`,
		action, len(action)+1, action+".", len(action), "."+action)
	where(len(q.Among) > 0, isAmong(q.Among))
	for _, other := range changesNothing {
		where(q.OnlyChanges, `action <> ?`, other)
	}
	where(!q.Since.IsZero(), `at >= ?`, q.Since)
	where(!q.Until.IsZero(), `at < ?`, q.Until)
	where(q.After != Cursor{}, beyond, q.After.micros, q.After.id.String())
	ending := fmt.Sprintf(" ORDER BY %s LIMIT %d", order, limit)
	selecting := `SELECT ` + columns + ` FROM audit_entries WHERE ` + conditions
	if q.Stack == (Subject{}) {
		return selecting + ending, args
	}
	// Each half follows its own index, where an OR would sort all of the stack's entries.
	byName := fmt.Sprintf("%s AND stack_name = $%d%s", selecting, len(args)+1, ending)
	byID := fmt.Sprintf("%s AND stack_id = $%d%s", selecting, len(args)+2, ending)
	statement = `SELECT * FROM (` + byName + `) AS by_name UNION SELECT * FROM (` + byID + `) AS by_id` + ending
	return statement, append(args, q.Stack.Name, q.Stack.ID)
}

// Pages yields the entries that a query selects.
func Pages(ctx context.Context, q catalog.Querier, query Query) iter.Seq2[[]Entry, error] {
	const pageSize = 2000
	fields := func(e *Entry) []any {
		return []any{
			&e.At, &e.ID, &e.Action, &e.Actor.User, &e.Actor.Token, &e.Actor.Address, &e.Actor.RequestID,
			&e.StackID, &e.StackName, &e.Detail,
		}
	}
	return func(yield func([]Entry, error) bool) {
		for query := query; ; {
			statement, args := query.statement(pageSize)
			page, err := catalog.All(ctx, q, fields, statement, args...)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(page) == 0 {
				return
			}
			// The reader may change the page, so its end is noted first.
			query.After = page[len(page)-1].Cursor()
			if !yield(page, nil) || len(page) < pageSize {
				return
			}
		}
	}
}

// StacksWith returns the stacks that an action has been taken on. It reads the whole log.
func StacksWith(ctx context.Context, q catalog.Querier, action Action) ([]uuid.UUID, error) {
	return catalog.Values[uuid.UUID](ctx, q,
		`SELECT DISTINCT stack_id FROM audit_entries WHERE action = $1 AND stack_id IS NOT NULL`, action)
}
