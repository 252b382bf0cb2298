package pulumi

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/line"
)

var auditFormats = map[string]struct {
	contentType, header string
	line                func(audit.Entry) string
}{
	"csv": {"text/csv; charset=utf-8", "Timestamp,Event,User,Token,SourceIP,RequestID,Stack,Detail\n", csvLine},
	"cef": {"text/plain; charset=utf-8", "", cefLine},
}

// formulaStart also looks after a semicolon, where a spreadsheet in much of Europe starts a new cell.
var formulaStart = regexp.MustCompile(`(^|;)([\s\pZ"]*[=+\-@＝＋－＠])`)

func csvLine(e audit.Entry) string {
	cells := []string{
		e.At.Format(time.RFC3339), string(e.Action), e.Actor.User, e.Actor.Token,
		e.Actor.Address, e.Actor.RequestID, e.StackName, e.Detail,
	}
	for i, cell := range cells {
		cells[i] = formulaStart.ReplaceAllString(line.Of(cell), "$1'$2")
		if strings.ContainsAny(cell, `",;`) {
			cells[i] = `"` + strings.ReplaceAll(cells[i], `"`, `""`) + `"`
		}
	}
	return strings.Join(cells, ",") + "\n"
}

var cefEscapes = strings.NewReplacer(`\`, `\\`, `=`, `\=`)

func cefLine(e audit.Entry) string {
	value := func(text string) string { return cefEscapes.Replace(line.Of(text)) }
	severity := 3
	if e.Action == audit.Deny || e.Action == audit.FailSignIn {
		severity = 6
	}
	return fmt.Sprintf("CEF:0|Statekeep|Statekeep|1|%s|%[1]s|%d|rt=%d suser=%s src=%s externalId=%s "+
		"cs1Label=token cs1=%s cs2Label=stack cs2=%s msg=%s\n",
		e.Action, severity, e.At.UnixMilli(), value(e.Actor.User), value(e.Actor.Address), value(e.Actor.RequestID),
		value(e.Actor.Token), value(e.StackName), value(e.Detail))
}
