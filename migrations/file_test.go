package migrations

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestWriteFollowsTheFoldersVersions(t *testing.T) {
	now := time.Date(2030, 1, 2, 4, 4, 5, 0, time.FixedZone("", 3600))
	m := Migration{Name: "../Create Users", Up: []string{"up"}, Down: []string{"down"}}
	for _, test := range []struct {
		existing string
		format   Format
		want     string // the first file, or a part of the error
	}{
		{"", Goose, "20300102030405_create_users.sql"},
		{"README.md embed.go", Plain, "20300102030405_create_users.up.sql"},
		{"00001_a.sql 00009_b.go", Goose, "00010_create_users.sql"},
		{"9_a.up.sql 10_b.up.sql 10_b.down.sql", GolangMigrate, "11_create_users.up.sql"},
		{"000_a.up.sql", GolangMigrate, "001_create_users.up.sql"},
		{"00001_a.sql 20240101000000_b.sql", Goose, "20300102030405_create_users.sql"},
		{"20301231235959_b.sql", Goose, "20310101000000_create_users.sql"},
		{"1700000000_a.up.sql", GolangMigrate, "1893553445_create_users.up.sql"},
		{"1_a.up.sql", Goose, "choose the format golang-migrate"},
		{"1_a.sql", Plain, "choose the format goose"},
		{"99999999999999999999_a.sql", Goose, "no version can follow"},
		{"", "flyway", "want sql, goose or golang-migrate"},
	} {
		dir := t.TempDir()
		for name := range strings.FieldsSeq(test.existing) {
			if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		paths, err := m.write(dir, test.format, now)
		if err != nil && !strings.Contains(err.Error(), test.want) || err == nil && paths[0] != filepath.Join(dir, test.want) {
			t.Errorf("beside %q: %v, %v; want %s", test.existing, paths, err, test.want)
		}
	}
}

func TestCreateNeverOverwrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "1_a.sql")
	if err := create(path, "first"); err != nil {
		t.Fatal(err)
	}
	if err := create(path, "second"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("the second write: %v", err)
	}
	if text, _ := os.ReadFile(path); string(text) != "first" {
		t.Errorf("the file holds %q", text)
	}
}
