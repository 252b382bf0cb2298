package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// confirm fails unless a person at a terminal types the word.
func confirm(p process, question, word string) error {
	if !p.interactive {
		return usageError{errors.New("there is no terminal to ask on, so nothing was changed: confirm with --yes")}
	}
	fmt.Fprintf(p.stderr, "%s Type %s to go on: ", question, word)
	typed, _ := bufio.NewReader(p.stdin).ReadString('\n') // Input may end without a newline.
	if strings.TrimSpace(typed) != word {
		return fmt.Errorf("that was not %q, so nothing was changed", word)
	}
	return nil
}

// A confirmation has the flags of a command that shows what it is about to do, and asks where that could hurt.
type confirmation struct {
	p           process
	report      *report
	dryRun, yes bool
}

func addConfirmation(cmd *cobra.Command, p process) *confirmation {
	c := &confirmation{p: p, report: addReport(cmd, p)}
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "show what would change, and stop")
	cmd.Flags().BoolVar(&c.yes, "yes", false, "do not ask")
	return c
}

// confirm writes the plan where it cannot spoil any JSON, and asks if it could hurt.
func (c *confirmation) confirm(couldHurt bool, question string, writePlan func(io.Writer)) error {
	mustAsk := couldHurt && !c.yes
	if !c.report.asJSON {
		writePlan(c.p.stdout)
	} else if mustAsk {
		writePlan(c.p.stderr)
	}
	if !mustAsk {
		return nil
	}
	return confirm(c.p, "\n"+question, "yes")
}
