package gormtype

import (
	"fmt"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/internal/idinfo"
)

// foldConditions mends First(&u, id), Where(id) and the like for a key stored as
// bytes. Statement.BuildCondition takes the ID's Value for a list of keys, one for
// each byte, and MySQL would match rows by those numbers.
func foldConditions(stmt *gorm.Statement, m *model) error {
	c := stmt.Clauses["WHERE"]
	where, ok := c.Expression.(clause.Where)
	key := m.PrioritizedPrimaryField
	if key == nil {
		key = m.FieldsByDBName[m.DBNames[0]] // as in Statement.QuoteTo
	}
	f := folder{key: m.field(key)}
	if !ok || f.key == nil {
		return nil
	}
	if folded, changed := f.fold(where.Exprs); changed {
		c.Expression = clause.Where{Exprs: folded}
		stmt.Clauses["WHERE"] = c
	}
	return f.err
}

type folder struct {
	key *idField
	err error
}

// fold copies what it changes, since sessions share their conditions.
func (f *folder) fold(exprs []clause.Expression) (folded []clause.Expression, changed bool) {
	folded = exprs
	for i, expr := range exprs {
		if replacement := f.replace(expr); replacement != nil {
			if !changed {
				folded, changed = slices.Clone(exprs), true
			}
			folded[i] = replacement
		}
	}
	return folded, changed
}

func (f *folder) replace(expr clause.Expression) clause.Expression {
	switch e := expr.(type) {
	case clause.AndConditions:
		if folded, changed := f.fold(e.Exprs); changed {
			return clause.AndConditions{Exprs: folded}
		}
	case clause.OrConditions:
		if folded, changed := f.fold(e.Exprs); changed {
			return clause.OrConditions{Exprs: folded}
		}
	case clause.NotConditions:
		if folded, changed := f.fold(e.Exprs); changed {
			return clause.NotConditions{Exprs: folded}
		}
	case clause.IN:
		if c, ok := e.Column.(clause.Column); ok && c.Name == clause.PrimaryKey {
			if id := f.join(e.Values); id != nil {
				return clause.IN{Column: c, Values: []any{id}}
			}
		}
	}
	return nil
}

// join returns the ID whose bytes the values are, or nil.
func (f *folder) join(values []any) any {
	var data []byte
	for _, value := range values {
		b, ok := value.(byte)
		if !ok {
			return nil
		}
		data = append(data, b)
	}
	if data == nil {
		return nil
	}
	if f.key.typ.Storage != idinfo.Bytes {
		f.err = fmt.Errorf("gormtype: %s.%s: %w a condition of %d bytes: pass an %s",
			f.key.Schema.Name, f.key.Name, idtype.ErrStorage, len(data), f.key.typ.Name)
		return nil
	}
	bits, err := f.key.typ.Format.ParseBinary(data)
	if err != nil {
		f.err = fmt.Errorf("gormtype: condition on %s.%s: %w", f.key.Schema.Name, f.key.Name, err)
		return nil
	}
	return f.key.newValue(bits)
}
