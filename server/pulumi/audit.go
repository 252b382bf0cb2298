package pulumi

import (
	"bufio"
	"cmp"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/line"
	"github.com/statekeep/statekeep/server/internal/web"
)

const auditPerPage = 100

type auditEvent struct {
	Timestamp   int64   `json:"timestamp"`
	Event       string  `json:"event"`
	Description string  `json:"description"`
	User        account `json:"user"`
	SourceIP    string  `json:"sourceIP"`
	TokenName   string  `json:"tokenName,omitempty"`
}

func auditFilter(x *web.Exchange) (access.AuditFilter, error) {
	after, err := audit.ParseCursor(x.Query("continuationToken"))
	if err != nil {
		return access.AuditFilter{}, err
	}
	since, err := unixTime(x, "startTime", 0)
	if err != nil {
		return access.AuditFilter{}, err
	}
	until, err := unixTime(x, "endTime", time.Second) // The whole of the last second counts.
	return access.AuditFilter{Org: x.Var("org"), Query: audit.Query{
		User: x.Query("userFilter"), Action: x.Query("eventFilter"),
		Since: since, Until: until, After: after, NewestFirst: true,
	}}, err
}

func unixTime(x *web.Exchange, name string, later time.Duration) (time.Time, error) {
	if x.Query(name) == "" {
		return time.Time{}, nil
	}
	seconds, err := strconv.ParseUint(x.Query(name), 10, 36)
	if err != nil {
		return time.Time{}, fault.Invalid.Errorf("%s must be seconds since 1970, not %.50q", name, x.Query(name))
	}
	return time.Unix(int64(seconds), 0).Add(later), nil
}

func (a adapter) auditLog(x *web.Exchange) error {
	filter, err := auditFilter(x)
	if err != nil {
		return err
	}
	page, err := a.Access.AuditPage(x.Context(), x.Caller, filter, auditPerPage)
	if err != nil {
		return err
	}
	events := make([]auditEvent, len(page.Entries))
	for i, e := range page.Entries {
		user := line.Of(e.Actor.User)
		events[i] = auditEvent{
			Timestamp: e.At.Unix(), Event: string(e.Action),
			Description: line.Of(strings.Trim(e.StackName+": "+e.Detail, ": ")),
			User:        account{Login: user, Name: user}, SourceIP: e.Actor.Address, TokenName: e.Actor.Token,
		}
	}
	return web.Reply(x, struct {
		Events []auditEvent `json:"auditLogEvents"`
		Next   string       `json:"continuationToken,omitempty"`
	}{events, page.Next.String()})
}

func (a adapter) exportAuditLog(x *web.Exchange) error {
	filter, err := auditFilter(x)
	if err != nil {
		return err
	}
	format, known := auditFormats[cmp.Or(x.Query("format"), "csv")]
	if !known {
		return fault.Invalid.Errorf("the format must be csv or cef, not %.50q", x.Query("format"))
	}
	entries, err := a.Access.AuditLog(x.Context(), x.Caller, filter)
	if err != nil {
		return err
	}
	return x.Stream(format.contentType, func(body io.Writer) error {
		lines := bufio.NewWriter(body)
		_, _ = lines.WriteString(format.header) // an error is kept for the next write
		for entry, err := range entries {
			if err != nil {
				return err
			}
			if _, err := lines.WriteString(format.line(entry)); err != nil {
				return err
			}
		}
		return lines.Flush()
	})
}
