package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func waitCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait STACK",
		Short: "Wait until a stack's lock is free",
		Long: "Wait until a stack has no lock, or one that the next run would take. The exit status is 1 after the " +
			"timeout.\nIt reserves nothing, so of several jobs that wait, another may get the lock first.\n" +
			"A stack that does not exist yet counts as free.",
		Example: "  statekeep wait shop/prod --timeout 30m",
	}
	timeout := periodFlag(time.Hour)
	cmd.Flags().Var(&timeout, "timeout", "how long to wait, or 0 for ever")
	wait := func(ctx context.Context, server *client.Client, name string) (client.LockStatus, error) {
		if timeout > 0 {
			tooLate := fmt.Errorf("the lock of %s was not free within %s: `statekeep locks` says whose it is",
				name, &timeout)
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(timeout), tooLate)
			defer cancel()
		}
		announce := func(lock client.Lock) { fmt.Fprintf(p.stderr, "Waiting for %s.\n", describeLock(lock)) }
		return client.LockWait{Stack: name, Pause: pauseBetweenLooks, OnHolder: announce}.Until(ctx, server)
	}
	return askingAbout(cmd, p, wait, func(w io.Writer, status client.LockStatus) {
		if status.Stack.ID == "" {
			fmt.Fprintf(w, "There is no stack %s yet, and so no lock.\n", status.Stack.Name)
			return
		}
		fmt.Fprintf(w, "The lock of %s is free.\n", status.Stack.Name)
		status.Stack.Lock = nil
		writeObstacles(w, status.Stack)
	})
}

// pauseBetweenLooks is random, so that the jobs which wait for one lock do not all start at once.
func pauseBetweenLooks(answers int) <-chan time.Time {
	const step, longest = 200 * time.Millisecond, 5 * time.Second
	pause := min(time.Duration(answers)*step, longest)
	return time.After(pause + rand.N(pause)) //nolint:gosec // Nothing rests on it being hard to guess.
}
