package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
)

func importCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import STACK FILE",
		Short: "Make a file the stack's next version",
		Long: "Make a file the stack's next version, without asking. FILE is - for standard input.\n" +
			"It takes a Terraform state, a Pulumi export or a DIY backend's checkpoint, " +
			"also as gzip or zstd, and in UTF-8 or, with its BOM, UTF-16.\n" +
			"The plain secrets of a --show-secrets export are encrypted with the stack's key.\n" +
			"With --history, FILE is from `statekeep export --history` and makes a new stack; " +
			passphraseVariable + " opens its secrets.\n" +
			"It refuses a state that its client could not load, another stack's URNs, and secrets that no key " +
			"here opens. A Pulumi stack must exist, and keeps its pending operations.",
		Example: "  statekeep import shop/prod state.json\n" +
			"  statekeep export network/prod --refused ID | statekeep import network/prod -",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: byPosition(completeStack(p, false), nil),
	}
	report := addReport(cmd, p)
	history := cmd.Flags().Bool("history", false, "import every version in the file")
	dryRun := cmd.Flags().Bool("dry-run", false, "with --history, check the file and store nothing")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *dryRun && !*history {
			return usageError{errors.New("--dry-run needs --history")}
		}
		return nil
	}
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, stack string) error {
		path := cmd.Flags().Arg(1)
		source := p.stdin
		if path == "-" {
			path = "standard input"
		} else {
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			source, err = contentOf(file)
			if err != nil {
				return err
			}
		}
		if *history {
			err := importHistory(ctx, p, server, stack, source, *dryRun, report)
			return fault.Within(err, "importing %s", path)
		}
		imported, err := server.Import(ctx, stack, source)
		if err != nil {
			return fmt.Errorf("importing %s: %w", path, err)
		}
		return show(report, imported, func(w io.Writer) { writeCommitted(w, "Imported.", imported) })
	})
}

// contentOf returns a reader that knows its size, unless file is a pipe.
func contentOf(file *os.File) (io.Reader, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder: name the state's file in it", file.Name())
	case info.Mode().IsRegular():
		return io.NewSectionReader(file, 0, info.Size()), nil
	}
	return file, nil
}
