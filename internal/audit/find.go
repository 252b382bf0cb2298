package audit

import (
	"slices"
	"strings"
)

// Actions returns all of them, in the order of their names.
func Actions() []Action { return slices.Sorted(slices.Values(slices.Concat(changesNothing, changes))) }

// commandWords has the actions that people know by another word, such as the name of a command.
var commandWords = map[string][]Action{
	"unlock": {Unlock, BreakLock, BreakOwnLock, CancelUpdate}, "rm": {DeleteStack, DeleteEmpty}, "gc": {Collect},
	"login": {SignIn, FailSignIn}, "logout": {SignOut}, "unprotect": {Protect}, "unpin": {PinVersion},
	"up": {StartUpdate}, "apply": {WriteState}, "download": {ReadState}, "denied": {Deny},
	"undo": {RollBack, UndeleteStack, UndoMigration},
}

// ActionsCalled returns the actions that someone may mean by a text, whatever its case, spaces and hyphens. That is a
// whole action, or the part before or after its dot. Failing those, it is a command's word, or any part of a name.
func ActionsCalled(text string) []Action {
	plain := strings.NewReplacer(" ", "", "-", "", "_", "").Replace
	text = plain(strings.ToLower(text))
	var exact, partial []Action
	for _, action := range Actions() {
		name := plain(string(action))
		kind, verb, _ := strings.Cut(name, ".")
		switch {
		case slices.Contains([]string{name, kind, verb, kind + verb, verb + kind}, text):
			exact = append(exact, action)
		case strings.Contains(name, text):
			partial = append(partial, action)
		}
	}
	switch {
	case len(exact) > 0:
		return exact
	case commandWords[text] != nil:
		return commandWords[text]
	}
	return partial
}

// isAmong returns the condition in SQL.
func isAmong(actions []Action) string {
	names := make([]string, len(actions))
	for i, action := range actions {
		names[i] = string(action)
	}
	return "action IN ('" + strings.Join(names, "', '") + "')"
}
