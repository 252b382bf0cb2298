package layout_test

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// ownProtocol has the tables that are written outside changes too. Every other table is durable, a new one included.
var ownProtocol = []string{
	"audit_entries",       // Reads and refusals are audited as well.
	"objects",             // An upload is reserved before its change, and garbage is removed afterwards.
	"blobs", "blob_parts", // These are the blob store.
	"log", "commits", "snapshots", "stack_records", // Records are published after their change.
	"servers",             // Heartbeats keep the roster.
	"duties", "schedules", // Servers agree among themselves on who does a chore, and how often.
	"key_ring", // This copies the ring in the blobs, whose create-only put decides.
}

// exceptions are the functions that write a durable table outside a change.
var exceptions = []string{
	"internal/auth.NoteUse",            // It notes when a token was last used.
	"internal/webhook.claim",           // It keeps other servers from sending the same delivery.
	"internal/webhook.noteAttempt",     // It notes how a delivery went.
	"internal/webhook.noteRest",        // It notes how long a receiver wants to hear nothing.
	"internal/journal.LoseAllIfBroken", // It is a failpoint.
}

func TestOnlyPackageChangeBeginsAChange(t *testing.T) {
	begun := 0
	for _, f := range productFiles(t) {
		uses := slices.Concat(selectors(f.syntax, "BeginChange"), selectors(f.syntax, "WriteFenced"))
		begun += len(uses)
		if f.folder != "internal/change" {
			assert.Empty(t, uses, "%s commits by itself", f.folder)
		}
		for node := range ast.Preorder(f.syntax) {
			if literal, is := node.(*ast.CompositeLit); is && literal.Type != nil {
				assert.NotEqual(t, "catalog.ChangeTx", types.ExprString(literal.Type), "in %s", f.folder)
			}
		}
	}
	assert.Positive(t, begun)
}

func TestOnlyAChangeWritesADurableRow(t *testing.T) {
	var outside []string
	for _, f := range productFiles(t) {
		if f.folder == "export/internal/tree" {
			continue // Its table is that of a Pulumi DIY backend.
		}
		for _, declaration := range f.syntax.Decls {
			if !writesDurableRow(declaration) {
				continue
			}
			function, isFunction := declaration.(*ast.FuncDecl)
			switch {
			case !isFunction:
				outside = append(outside, "a constant of "+f.folder)
			case !needsChange(function):
				outside = append(outside, f.folder+"."+function.Name.Name)
			}
		}
	}
	assert.ElementsMatch(t, exceptions, outside, "a function that writes a durable row must take a *catalog.ChangeTx")
}

var write = regexp.MustCompile(`(?:INSERT\s+INTO|UPDATE|DELETE\s+FROM)\s+([a-z_]*)(\s|[` + "`" + `"]|$)`)

func writesDurableRow(declaration ast.Decl) bool {
	for node := range ast.Preorder(declaration) {
		literal, is := node.(*ast.BasicLit)
		if !is || literal.Kind != token.STRING {
			continue
		}
		for _, match := range write.FindAllStringSubmatch(literal.Value, -1) {
			if !slices.Contains(ownProtocol, match[1]) {
				return true
			}
		}
	}
	return false
}

// needsChange reports whether a function takes a change's transaction, or only prepares statements, which nothing but
// a change can run.
func needsChange(function *ast.FuncDecl) bool {
	takesChange := len(selectors(function.Type.Params, "ChangeTx")) > 0 ||
		(function.Recv != nil && types.ExprString(function.Recv.List[0].Type) == "*ChangeTx")
	executes := len(selectors(function, "Exec"))+len(selectors(function, "Changed")) > 0
	return takesChange || (len(selectors(function, "NewStatement")) > 0 && !executes)
}
