package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// The input is what pg_get_indexdef and its like print, which is regular: no
// comments, keywords in upper case, any name that is not plain lower case in
// quotes, and parentheses around every operator.
var (
	tokenPattern = regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"]|"")*"|\w+|::|[-+*/<>=~!@#%^&|?]+|\S`)
	plainName    = regexp.MustCompile(`^[a-z_]`)
)

type token struct {
	text  string
	start int
}

type tokens []token

func scan(sql string) tokens {
	var all tokens
	for _, span := range tokenPattern.FindAllStringIndex(sql, -1) {
		all = append(all, token{sql[span[0]:span[1]], span[0]})
	}
	return all
}

func (ts tokens) at(i int) string {
	if i < 0 || i >= len(ts) {
		return ""
	}
	return ts[i].text
}

// follows reports whether the tokens from i on are the given words.
func (ts tokens) follows(i int, words ...string) bool {
	for n, word := range words {
		if ts.at(i+n) != word {
			return false
		}
	}
	return true
}

// name returns the name that token i spells, or "" if it is anything else.
func (ts tokens) name(i int) string {
	text := ts.at(i)
	if len(text) > 1 && text[0] == '"' {
		return strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	}
	if plainName.MatchString(text) {
		return text
	}
	return ""
}

// column is like name, but not for a function, schema, type, collation,
// operator class, named argument or field of EXTRACT that is spelled the same.
func (ts tokens) column(i int) string {
	if slices.Contains([]string{".", "::", "COLLATE"}, ts.at(i-1)) || ts.name(i-1) != "" ||
		slices.Contains([]string{"(", ".", "=>"}, ts.at(i+1)) || ts.follows(i-2, "EXTRACT", "(") {
		return ""
	}
	return ts.name(i)
}

func replace(sql string, ts tokens, newName func(i int) string) string {
	var out strings.Builder
	copied := 0
	for i, t := range ts {
		if name := newName(i); name != "" {
			out.WriteString(sql[copied:t.start] + Ident(name))
			copied = t.start + len(t.text)
		}
	}
	return out.String() + sql[copied:]
}

// Rename replaces columns in an expression, a CHECK, or an index definition from its method on.
func Rename(sql string, columns map[string]string) string {
	ts := scan(sql)
	return replace(sql, ts, func(i int) string { return columns[ts.column(i)] })
}

// RenameForeignKey replaces columns in a foreign key's definition. Its second
// list names the parent's columns; the first, and that of SET NULL, the child's.
func RenameForeignKey(sql string, child, parent map[string]string) string {
	ts := scan(sql)
	list, inList := 0, false
	return replace(sql, ts, func(i int) string {
		switch {
		case ts.at(i) == "(":
			list, inList = list+1, true
		case ts.at(i) == ")":
			inList = false
		case inList && list == 2:
			return parent[ts.name(i)]
		case inList:
			return child[ts.name(i)]
		}
		return ""
	})
}

// Equal reports whether two definitions differ only in spacing and in the quoting of names.
func Equal(a, b string) bool {
	as, bs := scan(a), scan(b)
	for i := range max(len(as), len(bs)) {
		if as.at(i) != bs.at(i) && (as.name(i) == "" || as.name(i) != bs.name(i)) {
			return false
		}
	}
	return true
}

// HasKeyword reports whether word stands in sql outside strings and quoted names.
func HasKeyword(sql, word string) bool {
	return slices.ContainsFunc(scan(sql), func(t token) bool { return t.text == word })
}

// IgnoresValues reports whether an expression asks of the columns only whether
// they are NULL or equal to each other. It then gives the same answer after
// their values are replaced one for one.
func IgnoresValues(sql string, columns map[string]string) bool {
	ts := scan(sql)
	changed := func(i int) bool { return columns[ts.column(i)] != "" }
	// A varchar column is printed as (name)::text wherever it is compared.
	for i := 0; i < len(ts); i++ {
		if changed(i) && ts.at(i-1) == "(" && ts.follows(i+1, ")", "::", "text") && ts.name(i-2) == "" {
			ts = slices.Concat(ts[:i-1], ts[i:i+1], ts[i+4:])
		}
	}
	var calls []string
	for i := 0; i < len(ts); i++ {
		opens := ts.at(i-1) == "("
		switch {
		case ts.at(i) == "(":
			calls = append(calls, ts.at(i-1))
		case ts.at(i) == ")" && len(calls) > 0:
			calls = calls[:len(calls)-1]
		case !changed(i):
		case opens && (ts.follows(i+1, "IS", "NULL") || ts.follows(i+1, "IS", "NOT", "NULL")):
		case opens && (ts.at(i+1) == "=" || ts.at(i+1) == "<>") && changed(i+2) && ts.at(i+3) == ")":
			i += 2
		case opens && ts.follows(i+1, "IS", "DISTINCT", "FROM") && changed(i+4) && ts.at(i+5) == ")":
			i += 4
		case len(calls) > 0 && slices.Contains([]string{"num_nulls", "num_nonnulls"}, calls[len(calls)-1]):
		default:
			return false
		}
	}
	return true
}
