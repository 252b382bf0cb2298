package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/test/tools"
)

// The modules' folders, as seen from the test module.
const (
	productModule = ".."
	testModule    = "."
)

const importPrefix = "github.com/statekeep/statekeep/"

// concurrent lists the packages whose tests make goroutines contend. They run under the race detector.
var concurrent = []string{
	"export/adopt", "export/backup", "export/migrate",
	"internal/access", "internal/catalog", "internal/change", "internal/stall", "internal/webhook",
	"server", "server/pulumi", "server/terraform",
}

// apart lists the packages that test nothing without a make target of their own, so linking them would be a waste.
var apart = []string{"test/bench", "test/older", "test/ship"}

// raceFlags exempt SQLite's engine and zstd, which are not ours and are very slow when instrumented.
//
// Never exempt a package that uses sync.Map, as SQLite's driver does. The linker keeps one copy of that generic code,
// and with an exempt copy the detector misses how every sync.Map in the program synchronises, and reports false races.
var raceFlags = []string{
	"-race",
	"-gcflags=modernc.org/libc/...=-race=false",
	"-gcflags=modernc.org/memory=-race=false",
	"-gcflags=modernc.org/sqlite/lib=-race=false",
	"-gcflags=github.com/klauspost/compress/...=-race=false",
}

// A batch is one run of `go test`.
type batch struct {
	module   string
	packages []string
	flags    []string
}

// plan puts each chosen package that has tests into one batch.
func plan(ctx context.Context, chosen *regexp.Regexp) ([]batch, error) {
	product, err := packagesWithTests(ctx, productModule, chosen)
	if err != nil {
		return nil, err
	}
	external, err := packagesWithTests(ctx, testModule, chosen)
	if err != nil {
		return nil, err
	}
	canRace, err := hasRaceDetector(ctx)
	if err != nil {
		return nil, err
	}
	plain := batch{module: productModule}
	raced := batch{module: productModule, flags: raceFlags}
	for _, path := range product {
		if canRace && slices.Contains(concurrent, strings.TrimPrefix(path, importPrefix)) {
			raced.packages = append(raced.packages, path)
		} else {
			plain.packages = append(plain.packages, path)
		}
	}
	batches := []batch{plain, raced, {module: testModule, packages: external}}
	batches = slices.DeleteFunc(batches, func(b batch) bool { return len(b.packages) == 0 })
	if len(batches) == 0 {
		return nil, fmt.Errorf("no package with tests matches %s", chosen)
	}
	return batches, nil
}

func packagesWithTests(ctx context.Context, module string, chosen *regexp.Regexp) ([]string, error) {
	const format = "{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}"
	listed, err := tools.Output(ctx, module, "go", "list", "-e", "-f", format, "./...")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(strings.Fields(listed), func(path string) bool {
		name := strings.TrimPrefix(path, importPrefix)
		return !chosen.MatchString(name) || slices.Contains(apart, name)
	}), nil
}

// hasRaceDetector asks for cgo, which Go turns off where there is no C compiler.
func hasRaceDetector(ctx context.Context) (bool, error) {
	cgo, err := tools.Output(ctx, "", "go", "env", "CGO_ENABLED")
	switch {
	case err != nil:
		return false, err
	case cgo == "1":
		return true, nil
	case tools.InCI():
		return false, errors.New("the race detector needs cgo and a C compiler")
	default:
		fmt.Fprintln(os.Stderr, "SKIPPED the race detector, which needs cgo and a C compiler")
		return false, nil
	}
}

func (b batch) run(ctx context.Context, args []string, output io.Writer) error {
	// Go's cache of results cannot see the programs that these tests run. `make lint` runs vet.
	always := []string{"test", "-count=1", "-vet=off", "-timeout=" + longtest.Choose("20m", "2h")}
	cmd := exec.CommandContext(ctx, "go", slices.Concat(always, b.flags, b.packages, args)...)
	cmd.Dir = b.module
	cmd.Stdout, cmd.Stderr = output, os.Stderr
	return cmd.Run()
}
