// Command suite runs the tests of both modules. It first gets the programs and starts the servers that they share.
// At the end it names the slowest tests, and any program that could not be had; with CI=true, that is a failure.
//
//	go -C test run ./cmd/suite [-packages REGEXP | -only PACKAGE] -- [ARGUMENTS FOR GO TEST]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/statekeep/statekeep/test/tools"
)

var (
	packages = flag.String("packages", "", "test only the packages whose path matches this `regexp`")
	only     = flag.String("only", "", "run one `package` of the test module, with real syncs and all its output")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) (err error) {
	chosen, err := regexp.Compile(*packages)
	if err != nil {
		return err
	}
	for _, tool := range tools.All {
		_, err := tool.Path(ctx)
		if errors.Is(err, tools.ErrUnavailable) && !tools.InCI() {
			defer fmt.Fprintln(os.Stderr, "SKIPPED the tests that need", err)
		} else if err != nil {
			return err
		}
	}

	var common shared
	defer func() { err = errors.Join(err, common.close()) }()
	if err := common.prepare(ctx, *only != ""); err != nil {
		return err
	}
	if *only != "" {
		return batch{module: testModule, packages: []string{*only}}.run(ctx, args, os.Stdout)
	}
	return runAll(ctx, chosen, args)
}

func runAll(ctx context.Context, chosen *regexp.Regexp, args []string) error {
	batches, err := plan(ctx, chosen)
	if err != nil {
		return err
	}
	results := newReport(os.Stdout, args)
	var failures []error
	for _, b := range batches {
		failures = append(failures, b.run(ctx, append([]string{"-json"}, args...), results))
	}
	results.summarise(os.Stderr)
	return errors.Join(failures...)
}
