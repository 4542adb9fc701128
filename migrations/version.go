package migrations

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// timestampVersion is what "goose create" and "migrate create" use by default.
const timestampVersion = "20060102150405"

var migrationFile = regexp.MustCompile(`^([0-9]+)_.*\.(sql|go)$`)

// nextVersion returns a version above every one in dir, in the same style.
func nextVersion(dir string, format Format, now time.Time) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	var (
		highest        int64
		last           string // highest, as its file spells it
		paired, single string // a file of each style
	)
	for _, entry := range entries {
		name := entry.Name()
		match := migrationFile.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		version, err := strconv.ParseInt(match[1], 10, 64)
		if err != nil || version == math.MaxInt64 {
			return "", fmt.Errorf("no version can follow that of %s in %s", name, dir)
		}
		if version >= highest {
			highest, last = version, match[1]
		}
		if strings.HasSuffix(name, ".up.sql") || strings.HasSuffix(name, ".down.sql") {
			paired = name
		} else {
			single = name
		}
	}
	switch {
	case format == Goose && paired != "" && single == "":
		return "", fmt.Errorf("%s holds up and down files, such as %s: choose the format golang-migrate or sql, or another folder", dir, paired)
	case format != Goose && single != "" && paired == "":
		return "", fmt.Errorf("%s holds one file for each migration, such as %s: choose the format goose, or another folder", dir, single)
	}
	return after(last, highest, now.UTC()), nil
}

func after(last string, highest int64, now time.Time) string {
	if last == "" {
		return now.Format(timestampVersion)
	}
	if at, err := time.Parse(timestampVersion, last); err == nil && at.Year() >= 1970 {
		return max(now.Format(timestampVersion), at.Add(time.Second).Format(timestampVersion))
	}
	if highest >= 1e9 && highest < 1e10 { // Unix seconds
		return strconv.FormatInt(max(now.Unix(), highest+1), 10)
	}
	return fmt.Sprintf("%0*d", len(last), highest+1)
}
