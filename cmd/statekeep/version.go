package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/migrations"
)

// release is set with -ldflags by builds that have a name of their own. Others go by what Go knows of their commit.
var release string

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	// Schema and BlobFormat are the newest that this build opens.
	Schema     int64 `json:"schema"`
	BlobFormat int   `json:"blobFormat"`
}

func thisBuild() build {
	var module string
	if info, known := debug.ReadBuildInfo(); known {
		module = info.Main.Version
	}
	return build{
		Version:    cmp.Or(release, module, "(devel)"),
		Go:         runtime.Version(),
		Platform:   runtime.GOOS + "/" + runtime.GOARCH,
		Schema:     migrations.Newest,
		BlobFormat: ledger.Format,
	}
}

func versionCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Say which build this is, and which stores it opens",
		Example: "  statekeep version --json",
		Args:    cobra.NoArgs,
	}
	report := addReport(cmd, p)
	cmd.RunE = func(*cobra.Command, []string) error {
		b := thisBuild()
		return show(report, b, func(w io.Writer) {
			fmt.Fprintf(w, "statekeep %s, built with %s for %s\n", b.Version, b.Go, b.Platform)
			fmt.Fprintf(w, "It opens catalogs up to schema %d, and blobs up to format %d.\n", b.Schema, b.BlobFormat)
		})
	}
	return cmd
}
