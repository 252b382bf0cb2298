package backup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/internal/fault"
)

// A backup that is given only a directory is named by its time and its series. A series is the backups of one store
// and one pattern.

const (
	datedPrefix = "statekeep-"
	// partialMark is in the series of a backup that has a pattern.
	partialMark = "-part-"
)

var datedName = regexp.MustCompile(`^` + datedPrefix + `\d{8}T\d{6}\.\d{3}Z-` +
	`([0-9a-f]{8}(?:` + partialMark + `[0-9a-f]{8})?)` + regexp.QuoteMeta(archive.Extension) + `$`)

func datedNameOf(manifest archive.Manifest) string {
	at := manifest.AsOf.UTC().Format("20060102T150405.000Z")
	return datedPrefix + at + "-" + seriesOf(manifest.Store, manifest.Pattern) + archive.Extension
}

func seriesOf(storeID uuid.UUID, pattern string) string {
	if pattern == "" {
		return fmt.Sprintf("%.8s", storeID)
	}
	return fmt.Sprintf("%.8s%s%.4x", storeID, partialMark, sha256.Sum256([]byte(pattern)))
}

// seriesIn returns the series in a dated name, and the empty string for any other name.
func seriesIn(name string) string {
	match := datedName.FindStringSubmatch(name)
	if match == nil {
		return ""
	}
	return match[1]
}

// listSeries returns the names of the dated backups by their series, oldest first.
func (d directory) listSeries(ctx context.Context) (map[string][]string, error) {
	files, err := d.files.List(ctx, datedPrefix)
	if err != nil {
		return nil, err
	}
	names := map[string][]string{}
	for _, file := range files {
		if series := seriesIn(file.Key); series != "" {
			names[series] = append(names[series], file.Key)
		}
	}
	return names, nil
}

// prune removes the oldest backups of a new backup's series until keep are left, the new one included. It returns the
// names that it removed.
func (d directory) prune(ctx context.Context, newName string, keep int, dryRun bool) ([]string, error) {
	names, err := d.listSeries(ctx)
	if err != nil {
		return nil, err
	}
	// A backup that is later than the new one is another run's.
	older := slices.DeleteFunc(names[seriesIn(newName)], func(name string) bool { return name >= newName })
	expired := older[:max(0, len(older)-(keep-1))]
	if dryRun {
		return expired, nil
	}
	for i, name := range expired {
		if err := d.files.Delete(ctx, name); err != nil {
			return expired[:i], err
		}
	}
	return expired, nil
}

// newest returns the name of the newest backup of a whole store. With the nil ID, the directory must hold the backups
// of only one store.
func (d directory) newest(ctx context.Context, storeID uuid.UUID) (string, error) {
	bySeries, err := d.listSeries(ctx)
	if err != nil {
		return "", err
	}
	var candidates []string
	for series, names := range bySeries {
		isWhole := !strings.Contains(series, partialMark)
		if isWhole && (storeID == uuid.Nil || series == seriesOf(storeID, "")) {
			candidates = append(candidates, names[len(names)-1])
		}
	}
	switch len(candidates) {
	case 0:
		return "", fault.NotFound.Errorf(
			"%s does not exist, or holds no dated backup of the whole store: check the place, or name a file",
			d.pathOf(""))
	case 1:
		return candidates[0], nil
	}
	slices.Sort(candidates)
	return "", fault.Conflict.Errorf("%s holds backups of several stores, so name a file. The newest of each are %s",
		d.pathOf(""), strings.Join(candidates, ", "))
}
