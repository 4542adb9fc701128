package sqltext

import (
	"strings"
	"testing"
	"unicode/utf8"
)

var columns = map[string]string{"id": "id2", "A b": `x"y`, "year": "year2"}

func TestRenameTouchesOnlyColumns(t *testing.T) {
	for sql, want := range map[string]string{
		`btree (id DESC, "A b") INCLUDE (ids) WHERE (id IS NULL)`: `btree ("id2" DESC, "x""y") INCLUDE (ids) WHERE ("id2" IS NULL)`,
		`CHECK ((n <> 'id''id'::id) AND id.id(id => 1))`:          "",
		`btree (n id, m COLLATE id, id(n), EXTRACT(year FROM n))`: "",
	} {
		if want == "" {
			want = sql
		}
		if got := Rename(sql, columns); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRenameForeignKeyTellsTheSidesApart(t *testing.T) {
	got := RenameForeignKey(`FOREIGN KEY (id, p) REFERENCES id.p(p, id) ON DELETE SET NULL (p)`, map[string]string{"p": "c"}, map[string]string{"id": "k"})
	if want := `FOREIGN KEY (id, "c") REFERENCES id.p(p, "k") ON DELETE SET NULL ("c")`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestIgnoresValues(t *testing.T) {
	for sql, want := range map[string]bool{
		`((id IS NULL) OR (n > 1))`:      true,
		`(id <> "A b")`:                  true,
		`((id)::text = ("A b")::text)`:   true,
		`(id IS DISTINCT FROM "A b")`:    true,
		`(num_nonnulls(id, n) = 1)`:      true,
		`(id > 0)`:                       false,
		`(id < "A b")`:                   false,
		`(id = n)`:                       false,
		`(n = id)`:                       false,
		`COALESCE(id, 0)`:                false,
		`(length((id)::text) = 26)`:      false,
		`num_nulls(NULLIF(id, 0), year)`: false,
	} {
		if got := IgnoresValues(sql, columns); got != want {
			t.Errorf("%s: got %v", sql, got)
		}
	}
}

func FuzzDefinitions(f *testing.F) {
	f.Add(`btree (id, "A b") WHERE ((id)::text <> 'é''')`)
	f.Add(strings.Repeat("é", 40) + `)"`)
	f.Fuzz(func(t *testing.T, sql string) {
		IgnoresValues(sql, columns)
		if Rename(sql, nil) != sql || !Equal(sql, sql) {
			t.Error("changed by renaming nothing")
		}
		if name := Fit(sql, "_x"); len(name) > MaxName || utf8.ValidString(sql) && !utf8.ValidString(name) {
			t.Errorf("Fit gave %q", name)
		}
		if body := Body(sql); strings.Count(body, body[:strings.IndexByte(body, '\n')]) != 2 {
			t.Errorf("the tag stands inside %s", body)
		}
	})
}
