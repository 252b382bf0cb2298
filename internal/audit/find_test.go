package audit_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
)

func TestEachActionIsListedOnceAndFoundByItsName(t *testing.T) {
	source, err := os.ReadFile("audit.go")
	require.NoError(t, err)
	var declared []audit.Action
	for _, match := range regexp.MustCompile(`Action = "([^"]+)"`).FindAllStringSubmatch(string(source), -1) {
		action := audit.Action(match[1])
		declared = append(declared, action)
		require.Equal(t, []audit.Action{action}, audit.ActionsCalled(match[1]))
	}
	require.ElementsMatch(t, declared, audit.Actions())
}

func TestAWholeWordWinsOverAPart(t *testing.T) {
	require.Equal(t, []audit.Action{audit.Freeze}, audit.ActionsCalled("Freeze"))
	require.Equal(t, []audit.Action{audit.Freeze, audit.Unfreeze}, audit.ActionsCalled("freez"))
	require.Equal(t, []audit.Action{audit.CreateToken}, audit.ActionsCalled("create token"))
	require.Empty(t, audit.ActionsCalled("'; --"))
}
