package migrations

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
)

// Format is a way to save a migration.
type Format string

// The formats. Plain and GolangMigrate are both an .up.sql and a .down.sql file.
const (
	Plain         Format = "sql"
	Goose         Format = "goose"
	GolangMigrate Format = "golang-migrate"
)

// UpSQL returns the change as a script.
func (m Migration) UpSQL() string { return script(m.Up, "", "") }

// DownSQL returns the inverse as a script.
func (m Migration) DownSQL() string { return script(m.Down, "", "") }

// GooseSQL returns the text of a goose file.
func (m Migration) GooseSQL() string {
	// Without these, goose's sqlparser.endsWithSemicolon would split a function's
	// body, and take a " --" inside a name for a comment.
	const begin, end = "-- +goose StatementBegin\n", "-- +goose StatementEnd\n"
	return "-- +goose Up\n" + script(m.Up, begin, end) + "\n-- +goose Down\n" + script(m.Down, begin, end)
}

func script(statements []string, before, after string) string {
	texts := make([]string, len(statements))
	for i, statement := range statements {
		texts[i] = before + statement + ";\n" + after
	}
	return strings.Join(texts, "\n")
}

// Write saves the migration in dir, which it creates if need be, and returns the
// files' paths. It never overwrites a file, and on an error leaves none behind.
//
// The version follows the highest in dir: the next number if that is a counter, and
// otherwise, or in a new folder, the time in UTC. It refuses a folder that holds
// the other tool's migrations, since goose and golang-migrate misread each other's.
func (m Migration) Write(dir string, format Format) ([]string, error) {
	paths, err := m.write(dir, format, time.Now())
	if err != nil {
		return nil, fmt.Errorf("migrations: %w", err)
	}
	return paths, nil
}

type file struct{ suffix, text string }

func (m Migration) write(dir string, format Format, now time.Time) (paths []string, err error) {
	var files []file
	switch format {
	case Plain, GolangMigrate:
		files = []file{{".up.sql", m.UpSQL()}, {".down.sql", m.DownSQL()}}
	case Goose:
		files = []file{{".sql", m.GooseSQL()}}
	default:
		return nil, fmt.Errorf("the format is %q, want sql, goose or golang-migrate", format)
	}
	if len(m.Up) == 0 {
		return nil, errors.New("the migration has no statements")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	version, err := nextVersion(dir, format, now)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		path := filepath.Join(dir, version+"_"+slug(m.Name)+f.suffix)
		if err := create(path, f.text); err != nil {
			for _, written := range paths {
				err = errors.Join(err, os.Remove(written))
			}
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func create(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// slug makes a name safe in a path, and short enough for any file system.
func slug(name string) string {
	const limit = 150
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		return "migration"
	}
	name = strings.Join(words, "_")
	return strings.ToValidUTF8(name[:min(len(name), limit)], "")
}
