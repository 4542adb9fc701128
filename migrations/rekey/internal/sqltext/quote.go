// Package sqltext quotes names and values for PostgreSQL, and rewrites the
// definitions that its catalog functions print.
package sqltext

import (
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// MaxName is the length in bytes past which PostgreSQL silently cuts a name.
const MaxName = 63

// Ident quotes a name, or a schema and a name.
func Ident(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

// Literal quotes a string so that it reads the same whatever
// standard_conforming_strings is: trigger bodies are parsed in other sessions.
func Literal(s string) string {
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if strings.Contains(s, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// Body quotes a function body with a dollar tag that the body does not contain.
func Body(s string) string {
	tag := "$pkid"
	for strings.Contains(s, tag) {
		tag += "_"
	}
	return tag + "$\n" + s + "\n" + tag + "$"
}

// Fit joins stem and suffix, cutting the stem between characters to stay within MaxName.
func Fit(stem, suffix string) string {
	for stem != "" && len(stem)+len(suffix) > MaxName {
		_, size := utf8.DecodeLastRuneInString(stem)
		stem = stem[:len(stem)-size]
	}
	return stem + suffix
}
