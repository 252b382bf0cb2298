package backup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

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

var datedName = regexp.MustCompile(`^` + datedPrefix + `(\d{8}T\d{6}\.\d{3}Z)-` +
	`([0-9a-f]{8}(?:` + partialMark + `[0-9a-f]{8})?)` + regexp.QuoteMeta(archive.Extension) + `$`)

const timeInName = "20060102T150405.000Z"

// dated is what the name of such a backup says.
type dated struct {
	name, series string
	asOf         time.Time
}

func datedOf(manifest archive.Manifest) dated {
	asOf := manifest.AsOf.UTC().Truncate(time.Millisecond)
	series := seriesOf(manifest.Store, manifest.Pattern)
	name := datedPrefix + asOf.Format(timeInName) + "-" + series + archive.Extension
	return dated{name: name, series: series, asOf: asOf}
}

// parseDated reports false for any other name.
func parseDated(name string) (dated, bool) {
	parts := datedName.FindStringSubmatch(name)
	if parts == nil {
		return dated{}, false
	}
	asOf, err := time.Parse(timeInName, parts[1])
	return dated{name: name, series: parts[2], asOf: asOf}, err == nil
}

func (d dated) isWhole() bool { return !strings.Contains(d.series, partialMark) }

func seriesOf(storeID uuid.UUID, pattern string) string {
	if pattern == "" {
		return fmt.Sprintf("%.8s", storeID)
	}
	return fmt.Sprintf("%.8s%s%.4x", storeID, partialMark, sha256.Sum256([]byte(pattern)))
}

// listSeries returns the dated backups by their series, oldest first, without their notes.
func (d directory) listSeries(ctx context.Context) (map[string][]shelved, error) {
	files, err := d.files.List(ctx, datedPrefix)
	if err != nil {
		return nil, err
	}
	series := map[string][]shelved{}
	for _, file := range files {
		if backup, isDated := parseDated(file.Key); isDated {
			series[backup.series] = append(series[backup.series], shelved{dated: backup, size: file.Size})
		}
	}
	return series, nil
}

// newest returns the name of the newest backup of a whole store. With the nil ID, the directory must hold the backups
// of only one store.
func (d directory) newest(ctx context.Context, storeID uuid.UUID) (string, error) {
	bySeries, err := d.listSeries(ctx)
	if err != nil {
		return "", err
	}
	var candidates []string
	for series, backups := range bySeries {
		last := backups[len(backups)-1]
		if last.isWhole() && (storeID == uuid.Nil || series == seriesOf(storeID, "")) {
			candidates = append(candidates, last.name)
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
