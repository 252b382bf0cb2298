package tfe

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/tfrun"
	"github.com/statekeep/statekeep/server/internal/web"
)

// An ID spells out what it stands for, so any server can read it and none has to store it. An ID gives no rights.

const (
	workspacePrefix = "ws-"
	projectPrefix   = "prj-"
	outputPrefix    = "wsout-"
)

func encodeID(prefix, text string) string {
	return prefix + base64.RawURLEncoding.EncodeToString([]byte(text))
}

func decodeID(prefix, id string) (string, error) {
	encoded, hasPrefix := strings.CutPrefix(id, prefix)
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if !hasPrefix || err != nil {
		return "", errForeignID(id)
	}
	return string(text), nil
}

func errForeignID(id string) error {
	return fault.Invalid.Errorf("%.100q is not an ID from this server", id)
}

// workspaceID returns the ID that carries a handle.
func workspaceID(h tfrun.Handle) string {
	id := encodeID(workspacePrefix, h.Stack.String())
	if h.Run == "" {
		return id
	}
	return fmt.Sprintf("%s.%s.%d.%s", id, h.Run, h.Head, h.Epoch)
}

var workspaceIDParts = regexp.MustCompile(`^([^.]+)(?:\.([0-9a-f-]{36})\.(\d{1,9})\.([0-9a-f]+))?$`)

func parseWorkspaceID(id string) (tfrun.Handle, error) {
	parts := workspaceIDParts.FindStringSubmatch(id)
	if parts == nil {
		return tfrun.Handle{}, errForeignID(id)
	}
	text, err := decodeID(workspacePrefix, parts[1])
	if err != nil {
		return tfrun.Handle{}, err
	}
	name, err := stack.ParseName(text)
	if err != nil {
		return tfrun.Handle{}, errForeignID(id)
	}
	head, _ := strconv.Atoi(parts[3]) // A script's ID has none.
	return tfrun.Handle{Stack: name, Run: parts[2], Head: head, Epoch: parts[4]}, nil
}

func withHandle(serve func(*web.Exchange, tfrun.Handle) error) func(*web.Exchange) error {
	return func(x *web.Exchange) error {
		handle, err := parseWorkspaceID(x.Var("id"))
		if err != nil {
			return err
		}
		return serve(x, handle)
	}
}

// outputID returns the ID of one of a stack's current outputs.
func outputID(of stack.Name, output string) string {
	return encodeID(outputPrefix, of.String()+" "+output)
}

func parseOutputID(id string) (of stack.Name, output string, _ error) {
	text, err := decodeID(outputPrefix, id)
	if err != nil {
		return of, "", err
	}
	name, output, _ := strings.Cut(text, " ")
	of, err = stack.ParseName(name)
	return of, output, err
}
