package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// FormCheck is what a CHECK on the form of an ID's text asks of the ID itself.
type FormCheck struct{ NotNull, NotZero bool }

var (
	stringLiteral = regexp.MustCompile(`'(''|[^'])*'`)
	zeroLiteral   = regexp.MustCompile(`^'[0-]{26,36}'$`)
	boundLiteral  = regexp.MustCompile(`(?i)^'(7Z{25})?'$`)
	noise         = regexp.MustCompile(`::(text|bpchar|character varying)|COLLATE "[^"]*"|[()]`)
	connective    = regexp.MustCompile(` (AND|OR) `)

	notZeroTerm = regexp.MustCompile(`^("x" (<>|IS DISTINCT FROM) ZERO|ZERO <> "x")$`)
	formTerm    = regexp.MustCompile(`^(` +
		`"x" (~\*?|~~\*?) (similar_to_escape )?TEXT|` +
		`"x" (<>|<=) BOUND|` +
		`(char_|character_|octet_)?length (btrim |TRIM BOTH FROM )?"x" [<=>]+ (\d+|ANY ARRAY\[[\d, ]+\])|` +
		`((lower|upper) )?"x" = ((lower|upper) )?"x"` +
		`)$`)
)

// ReadFormCheck reads an expression on one text column, as pg_get_expr prints it. It
// reports false unless all its terms test the length, the pattern, the letter case,
// NULL or the zero ID.
func ReadFormCheck(expression, column string) (check FormCheck, ok bool) {
	text := stringLiteral.ReplaceAllStringFunc(Rename(expression, map[string]string{column: "x"}), func(literal string) string {
		switch {
		case zeroLiteral.MatchString(literal):
			return "ZERO"
		case boundLiteral.MatchString(literal): // the empty text, or the last ULID
			return "BOUND"
		}
		return "TEXT"
	})
	text = strings.Join(strings.Fields(noise.ReplaceAllString(text, " ")), " ")
	text, nullable := strings.CutPrefix(text, `"x" IS NULL OR `) // a CHECK passes NULL anyway
	for _, term := range connective.Split(text, -1) {
		switch {
		case term == `"x" IS NOT NULL` && !nullable:
			check.NotNull = true
		case notZeroTerm.MatchString(term):
			check.NotZero = true
		case !formTerm.MatchString(term):
			return FormCheck{}, false
		}
	}
	// Beside an OR, a term need not hold.
	return check, check == FormCheck{} || !slices.Contains(strings.Fields(text), "OR")
}
