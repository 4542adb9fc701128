package gormtype

import (
	"reflect"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"
)

const (
	onConflictClause = "ON CONFLICT"
	returningClause  = "RETURNING"

	// trackTimeSetting is set by Save of a slice and by FullSaveAssociations.
	// callbacks.ConvertToCreateValues consumes it.
	trackTimeSetting = "gorm:update_track_time"
)

// original is what sending changes in the caller's statement.
type original struct {
	dest                any
	value               reflect.Value
	conflict, returning clause.Expression
	saving              bool
	sentAt              time.Time // of the last statement
	sentErr             error
}

func originalOf(stmt *gorm.Statement) original {
	_, saving := stmt.Get(trackTimeSetting)
	return original{
		dest: stmt.Dest, value: stmt.ReflectValue, saving: saving,
		conflict: stmt.Clauses[onConflictClause].Expression, returning: stmt.Clauses[returningClause].Expression,
	}
}

func (o *original) restore(stmt *gorm.Statement) {
	stmt.Dest, stmt.ReflectValue = o.dest, o.value
	setClause(stmt, onConflictClause, o.conflict)
	setClause(stmt, returningClause, o.returning)
}

func (o *original) single() bool {
	return o.value.Kind() == reflect.Struct || o.value.Kind() == reflect.Map
}

func setClause(stmt *gorm.Statement, name string, expression clause.Expression) {
	if expression == nil {
		delete(stmt.Clauses, name)
		return
	}
	c := stmt.Clauses[name]
	c.Name, c.Expression = name, expression
	stmt.Clauses[name] = c
}

// send runs one INSERT, and returns the rows with a generated key that it did not store.
func (in *insertion) send(b *batch) (skipped []*record, err error) {
	in.prepare(b)
	db := in.db
	if len(b.fields) > 0 && (b.lenient || b.returning) {
		in.build(b)
	}
	switch {
	case db.Error != nil:
	case b.returning:
		skipped, db.Error = in.queryReturning(b)
	default:
		in.gormCreate(db)
	}
	if err, db.Error, in.original.sentErr = db.Error, nil, db.Error; err != nil {
		return nil, err
	}
	in.affected += db.RowsAffected
	switch {
	case b.returning || len(b.fields) == 0:
		return skipped, nil
	case b.lenient:
		return in.absent(b.rows, b.fields[0])
	case b.conflict != nil && db.RowsAffected == 0:
		return slices.Clone(b.rows), nil
	}
	return nil, nil
}

// prepare points the statement at the batch.
func (in *insertion) prepare(b *batch) {
	stmt := in.stmt
	if stmt.SQL.Len() > 0 {
		in.trace()
		stmt.SQL.Reset()
		stmt.Vars = nil
		in.original.restore(stmt)
		if in.original.saving {
			stmt.Settings.Store(trackTimeSetting, true)
		}
	}
	in.db.RowsAffected, in.original.sentAt = 0, time.Now()
	if b.conflict != nil {
		setClause(stmt, onConflictClause, *b.conflict)
	} else if _, upsert := onConflict(stmt); upsert {
		setClause(stmt, onConflictClause, nil)
	}
	if in.original.returning != nil {
		// After RETURNING *, gorm.Scan empties the slice and fills it with new structs.
		setClause(stmt, returningClause, clause.Returning{Columns: in.returnedColumns()})
	}
	if len(b.rows) == len(in.records) {
		return
	}
	element := reflect.PointerTo(in.model.ModelType)
	if b.rows[0].entries != nil {
		element = reflect.TypeFor[map[string]any]()
	}
	part := reflect.New(reflect.SliceOf(element))
	for _, r := range b.rows {
		if r.entries != nil {
			part.Elem().Set(reflect.Append(part.Elem(), r.value))
		} else {
			part.Elem().Set(reflect.Append(part.Elem(), r.value.Addr()))
		}
	}
	stmt.Dest, stmt.ReflectValue = part.Interface(), part.Elem()
}

// trace logs a statement that another follows. GORM logs only the last.
func (in *insertion) trace() {
	db := in.db
	db.Logger.Trace(in.stmt.Context, in.original.sentAt, func() (string, int64) {
		text, vars := in.stmt.SQL.String(), in.stmt.Vars
		if filter, ok := db.Logger.(gorm.ParamsFilter); ok {
			text, vars = filter.ParamsFilter(in.stmt.Context, text, vars...)
		}
		return db.Explain(text, vars...), db.RowsAffected
	}, in.original.sentErr)
}

// build writes the SQL as callbacks.Create would, which offers no step between
// expanding the upsert and writing it.
func (in *insertion) build(b *batch) {
	stmt := in.stmt
	if !stmt.Unscoped {
		for _, c := range in.model.CreateClauses {
			stmt.AddClause(c)
		}
	}
	stmt.AddClauseIfNotExists(clause.Insert{})
	stmt.AddClause(callbacks.ConvertToCreateValues(stmt))
	if conflict, ok := onConflict(stmt); ok && b.lenient {
		stmt.AddClause(in.guard(conflict, b.fields))
	}
	if b.returning {
		// The generated columns come first, where queryReturning looks for them.
		var columns []clause.Column
		for _, f := range b.fields {
			columns = append(columns, clause.Column{Name: f.DBName})
		}
		wanted := slices.Clone(in.returnedColumns())
		for _, f := range in.conflictTarget(b) {
			wanted = append(wanted, clause.Column{Name: f.DBName})
		}
		for _, c := range wanted {
			if !slices.Contains(columns, c) {
				columns = append(columns, c)
			}
		}
		setClause(stmt, returningClause, clause.Returning{Columns: columns})
	}
	stmt.Build(stmt.BuildClauses...)
}
