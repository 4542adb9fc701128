package gormtype

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math"
	"reflect"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/internal/column"
	"github.com/pkid-go/pkid/internal/format"
	"github.com/pkid-go/pkid/internal/idinfo"
	"github.com/pkid-go/pkid/internal/idref"
)

// A map, a SET clause or a struct of another type can write anything to an ID's
// column, and the compiler sees none of it. This file checks those values.

// checkUpdate runs after the hooks, which may have added values.
func (in *installation) checkUpdate(db *gorm.DB) {
	stmt := db.Statement
	if db.Error != nil || stmt.SQL.Len() > 0 {
		return
	}
	dest := reflect.ValueOf(stmt.Dest)
	for dest.Kind() == reflect.Pointer {
		dest = dest.Elem()
	}
	var entries map[string]any
	if dest.Kind() == reflect.Map {
		entries, _ = reflect.TypeAssert[map[string]any](dest)
	}
	if stmt.Schema == nil {
		fail(db, in.checkColumns(db, entries))
		return
	}
	m := in.model(stmt.Schema, db.NamingStrategy)
	set, explicit := stmt.Clauses["SET"].Expression.(clause.Set)
	switch {
	case len(m.ids) == 0:
	case explicit:
		fail(db, in.checkAssignments(m, set))
	case dest.Kind() == reflect.Struct && dest.Type() != m.ModelType:
		fail(db, in.checkEntries(stmt, m, entriesOf(db, m, dest)))
	default:
		fail(db, in.checkEntries(stmt, m, entries))
	}
}

// entriesOf returns what callbacks.ConvertToAssignments takes from another type's
// struct for the model's IDs.
func entriesOf(db *gorm.DB, m *model, other reflect.Value) map[string]any {
	parsed := gorm.Statement{DB: db}
	if parsed.Parse(db.Statement.Dest) != nil {
		return nil
	}
	selected, _ := db.Statement.SelectAndOmitColumns(false, true)
	entries := map[string]any{}
	for _, f := range m.ids {
		if field := parsed.Schema.LookUpField(f.DBName); field != nil && field.Updatable {
			if value, zero := field.ValueOf(db.Statement.Context, other); !zero || selected[f.DBName] {
				entries[f.DBName] = value
			}
		}
	}
	return entries
}

// checkValues is checkUpdate for a Create, and for the updates of an upsert.
func (c *creation) checkValues() error {
	for _, r := range c.records {
		if err := c.checkEntries(c.stmt, c.model, r.entries); err != nil {
			return err
		}
	}
	conflict, _ := onConflict(c.stmt)
	return c.checkAssignments(c.model, conflict.DoUpdates)
}

func (in *installation) checkEntries(stmt *gorm.Statement, m *model, entries map[string]any) error {
	for name, value := range entries {
		f := m.written(name)
		if err := in.checkValue(f, value); err != nil {
			selected, restricted := stmt.SelectAndOmitColumns(false, false)
			if wanted, named := selected[f.DBName]; wanted || !named && !restricted {
				return err
			}
		}
	}
	return nil
}

func (in *installation) checkAssignments(m *model, set clause.Set) error {
	for _, a := range set {
		if err := in.checkValue(m.written(a.Column.Name), a.Value); err != nil {
			return err
		}
	}
	return nil
}

// written returns the ID field that a name may stand for, or nil. MySQL and SQLite
// find a column in any letter case.
func (m *model) written(name string) *idField {
	if f := m.LookUpField(name); f != nil {
		return m.field(f)
	}
	for _, f := range m.ids {
		if strings.EqualFold(f.DBName, name) {
			return f
		}
	}
	return nil
}

// checkValue admits NULL, SQL, an ID of the field's type, and a plain value that is
// exactly what such an ID stores.
func (in *installation) checkValue(f *idField, value any) error {
	if f == nil {
		return nil
	}
	switch value.(type) {
	case nil, clause.Expression, clause.Column, gorm.Valuer, *gorm.DB, []any, sql.NamedArg:
		return nil
	}
	var err error
	switch given, _ := idref.Within(reflect.TypeOf(value)); {
	case given == nil:
		err = in.checkPlain(f.typ, value)
	case given.Storage != f.typ.Storage:
		err = fmt.Errorf("%s: %w the column", given.Name, idtype.ErrStorage)
	case !refersTo(given, f.typ):
		err = fmt.Errorf("%w: %s is not its type", gorm.ErrInvalidData, given.Name)
	}
	if err != nil {
		return fmt.Errorf("gormtype: writing %s.%s: %w: pass an %s, which idtype.Parse makes from text", f.Schema.Name, f.Name, err, f.typ.Name)
	}
	return nil
}

func (in *installation) checkPlain(typ *idinfo.Type, value any) error {
	sent, err := driver.DefaultParameterConverter.ConvertValue(value)
	if err != nil {
		return fmt.Errorf("a %T is an %w", value, idtype.ErrInvalid)
	}
	// encoding/json makes every number a float64, which is exact below 2^53.
	if n, ok := sent.(float64); ok && n == math.Trunc(n) && math.Abs(n) < 1<<53 {
		sent = int64(n)
	}
	if sent == nil {
		return nil
	}
	b, err := typ.Scan(sent)
	if err != nil || !in.storesAlike(typ, sent, b) {
		return fmt.Errorf("%s is an %w as the column holds them", format.Quote(fmt.Sprint(sent)), idtype.ErrInvalid)
	}
	return typ.Storable(b)
}

// storesAlike reports whether a lookup of b would find a row that was written with
// sent. Scan also reads text in the other letter case, and text sent as bytes.
func (in *installation) storesAlike(typ *idinfo.Type, sent driver.Value, b format.Bits) bool {
	own, _ := typ.Value(b)
	switch own := own.(type) {
	case int64:
		_, bytes := sent.([]byte)
		return !bytes
	case string:
		text, ok := sent.(string)
		return ok && (text == own || typ.Storage == idinfo.UUID && in.dialect == column.Postgres)
	}
	return true
}

// checkColumns checks the IDs in maps against their columns, where there is no model.
func (in *installation) checkColumns(db *gorm.DB, entries map[string]any) error {
	for name, value := range entries {
		typ, _ := idref.Within(reflect.TypeOf(value))
		if typ == nil || db.DryRun {
			continue
		}
		t, err := in.table(db)
		if err == nil {
			err = t.checkColumn(name, typ)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
