package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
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
