package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/statekeep/statekeep/internal/store"
)

// settingMark is the annotation of flags that a variable can set too. A flag such as --yes must never have it.
const settingMark = "setting"

func variableOf(flag *pflag.Flag) string {
	return "STATEKEEP_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// addSettings adds the flags that define declares, each with its variable.
func addSettings(flags *pflag.FlagSet, define func(*pflag.FlagSet)) {
	settings := pflag.NewFlagSet("", pflag.ContinueOnError)
	define(settings)
	settings.VisitAll(func(flag *pflag.Flag) {
		flag.Annotations = map[string][]string{settingMark: nil}
		flag.Usage += " [$" + variableOf(flag) + "]"
	})
	flags.AddFlagSet(settings)
}

// readSettings fills from the environment the settings that no flag has set.
func readSettings(flags *pflag.FlagSet, getenv func(string) string) error {
	var mistakes []error
	flags.VisitAll(func(flag *pflag.Flag) {
		_, isSetting := flag.Annotations[settingMark]
		value := strings.TrimSpace(getenv(variableOf(flag)))
		if !isSetting || flag.Changed || value == "" {
			return
		}
		if err := flag.Value.Set(value); err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s: %w", variableOf(flag), err))
		}
	})
	return errors.Join(mistakes...)
}

func addStoreSettings(flags *pflag.FlagSet, getenv func(string) string) *store.Location {
	var location store.Location
	addSettings(flags, func(f *pflag.FlagSet) {
		f.StringVar(&location.Data, "data", defaultDataFolder(getenv),
			"the `DIR` of the embedded catalog, blobs and key file")
		f.StringVar(&location.Database, "database", "", "a postgres:// `URL`, in place of SQLite in --data")
		f.IntVar(&location.Connections, "database-connections", 0,
			"open at most `N` connections to Postgres; by default a third of its limit, from 5 to 16")
		f.StringVar(&location.Blobs, "blobs", "", "an s3://, gs://, azblob:// or file:// `URL` or \"database\", "+
			"in place of --data (SQLite) or the database (Postgres)")
		f.StringVar(&location.Key, "key", "", "a file://, awskms://, gcpkms://, azurekeyvault://, hashivault:// or "+
			"age:// `URL`, in place of a key file made in --data")
	})
	return &location
}

func defineNoInit(f *pflag.FlagSet, noInit *bool) {
	f.BoolVar(noInit, "no-init", false, "fail where there is no store, and leave making one to the command init")
}

// isSet reports whether a person has given a setting, by its flag or its variable.
func isSet(cmd *cobra.Command, p process, name string) bool {
	flag := cmd.Flags().Lookup(name)
	return flag.Changed || strings.TrimSpace(p.getenv(variableOf(flag))) != ""
}

func namesStore(cmd *cobra.Command, p process) bool {
	return isSet(cmd, p, "data") || isSet(cmd, p, "database")
}

func namesOnlyServer(cmd *cobra.Command, p process) bool {
	return strings.TrimSpace(p.getenv("STATEKEEP_URL")) != "" && !namesStore(cmd, p)
}

// checkStoreIsMeant is for a command that makes or fills a store. Whoever has named a server, and no store, means that
// server's, and would not notice another in the home folder.
func checkStoreIsMeant(cmd *cobra.Command, p process) error {
	if !namesOnlyServer(cmd, p) {
		return nil
	}
	return usageError{fmt.Errorf("STATEKEEP_URL names a server, but `%s` works on a store itself, and would use "+
		"another one on this machine: name the server's store with --data or --database", cmd.CommandPath())}
}

// defaultDataFolder is empty for a user who has no home.
func defaultDataFolder(getenv func(string) string) string {
	var base string
	home := getenv("HOME")
	switch {
	case runtime.GOOS == "windows":
		base = getenv("LocalAppData")
	case filepath.IsAbs(getenv("XDG_DATA_HOME")):
		base = getenv("XDG_DATA_HOME")
	case home != "" && runtime.GOOS == "darwin":
		base = filepath.Join(home, "Library", "Application Support")
	case home != "":
		base = filepath.Join(home, ".local", "share")
	}
	if base == "" {
		return ""
	}
	return filepath.Join(base, "statekeep")
}
