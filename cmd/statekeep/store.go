package main

import (
	"context"
	"fmt"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/store"
)

// openStore opens a store and says which, so that nobody works on the wrong one unawares.
func openStore(ctx context.Context, p process, location store.Location, options store.Options) (*store.Store, error) {
	if err := location.Validate(); err != nil {
		return nil, usageError{err}
	}
	opened, err := store.Open(ctx, location, options)
	if err != nil {
		return nil, err
	}
	verb := "Opened"
	if opened.Created {
		verb = "Created"
	}
	fmt.Fprintf(p.stderr, "%s store %s: %s\n", verb, opened.ID, location)
	return opened, nil
}

// operator is who the audit log names for a command that holds the store's key, and so needs no token.
func operator(p process) audit.Actor {
	return audit.Actor{User: "operator:" + printable(p.getenv("USER"), ""), Address: "local"}
}
