package gormtype

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/pkid-go/pkid/internal/collision"
	"github.com/pkid-go/pkid/internal/column"
)

// create takes the place of gorm:create, and calls it where it can.
func (in *installation) create(db *gorm.DB) {
	c := creationOf(db.Statement)
	if db.Error != nil || c == nil || c.model == nil {
		in.gormCreate(db)
		return
	}
	c.sent = true
	generated, err := c.settle()
	if err == nil && !db.DryRun {
		err = c.checkKeyIsWritten()
	}
	switch {
	case err != nil:
		fail(db, err)
	case !generated || db.DryRun:
		in.gormCreate(db)
	default:
		fail(db, c.insert(db))
	}
}

// insertion sends the rows of one creation, in as many statements as it takes.
type insertion struct {
	*creation
	db       *gorm.DB
	original original
	inTx     bool
	affected int64

	translate func(error) error // nil unless TranslateError is on
}

func (c *creation) insert(db *gorm.DB) error {
	in := insertion{creation: c, db: db, original: originalOf(c.stmt)}
	pool, config := c.stmt.ConnPool, db.Config
	_, in.inTx = pool.(gorm.TxCommitter)
	c.committed = !in.inTx
	if translator, ok := db.Dialector.(gorm.ErrorTranslator); ok && config.TranslateError {
		// On MySQL and SQLite, DB.AddError would drop the driver's error, which names the key.
		untranslated := *config
		untranslated.TranslateError = false
		db.Config, in.translate = &untranslated, translator.Translate
	}
	defer func() {
		in.original.restore(c.stmt)
		c.stmt.ConnPool, db.Config, db.RowsAffected = pool, config, in.affected
		if c.stmt.Result != nil {
			c.stmt.Result.RowsAffected, c.stmt.Result.Error = in.affected, nil
		}
	}()

	batches := in.batches()
	if len(batches) > 1 && !in.inTx {
		return in.storeAtomically(batches)
	}
	if sqlDB, ok := pool.(*sql.DB); ok && c.dialect == column.Postgres {
		// A pool sends a statement again after driver.ErrBadConn, which lib/pq returns
		// even if the row was committed. The second would look like a collision.
		conn, err := sqlDB.Conn(c.stmt.Context)
		if err != nil {
			return err
		}
		defer conn.Close()
		c.stmt.ConnPool = conn
	}
	return in.storeAll(batches)
}

// storeAtomically keeps what was one statement all or nothing.
func (in *insertion) storeAtomically(batches []batch) error {
	tx := in.db.Session(&gorm.Session{NewDB: true}).Begin()
	if errors.Is(tx.Error, gorm.ErrInvalidTransaction) {
		return in.storeAll(batches) // the pool has no transactions
	}
	if tx.Error != nil {
		return tx.Error
	}
	in.stmt.ConnPool, in.inTx, in.committed = tx.Statement.ConnPool, true, false
	defer tx.Rollback()
	// Inside a transaction the batches need another plan.
	if err := in.storeAll(in.batches()); err != nil {
		return err
	}
	err := tx.Commit().Error
	in.committed = err == nil
	return err
}

func (in *insertion) storeAll(batches []batch) error {
	for i := range batches {
		err := in.store(&batches[i])
		// The table's keys have changed since they were read.
		if state := collision.SQLState(err); state == "42P10" || state == "55000" {
			name, _ := tableSQL(in.stmt)
			in.tables.Delete(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hit is a generated key that is taken.
type hit struct {
	row *record
	key *key
}

// store sends the batch until no generated key in it is taken.
func (in *insertion) store(b *batch) error {
	for len(b.rows) > 0 {
		hits, cause, err := in.attempt(b)
		if err != nil || len(hits) == 0 {
			return err
		}
		if refusal := in.count(hits, cause); refusal != nil {
			return in.giveUp(b, refusal, cause)
		}
		if err := in.regenerate(hits); err != nil {
			return err
		}
	}
	return nil
}

// attempt sends the batch once, and leaves in it the rows to send again. It returns
// the keys that were taken, with the error that said so if there was one.
func (in *insertion) attempt(b *batch) (hits []hit, cause, err error) {
	if b.lookFirst {
		if hits, err := in.taken(b.rows, b.fields, false); err != nil || len(hits) > 0 {
			return hits, nil, err
		}
	}
	var skipped []*record
	send := func() (err error) {
		skipped, err = in.send(b)
		return err
	}
	if b.savepoint {
		err = in.underSavepoint(send)
	} else {
		err = send()
	}
	if err != nil {
		if aborted := in.dialect == column.Postgres && in.inTx && !b.savepoint; !aborted {
			if hits := in.blame(b, err); len(hits) > 0 {
				return hits, err, nil
			}
		}
		return nil, nil, err
	}
	for _, r := range b.rows {
		r.stored = true
	}
	for _, r := range skipped {
		r.stored = false
	}
	if b.rows = skipped; len(skipped) == 0 {
		return nil, nil, nil
	}
	hits, err = in.sortSkipped(b)
	return hits, nil, err
}

// sortSkipped deals with the rows that the database passed over for another reason
// than a generated key, and returns the rest.
func (in *insertion) sortSkipped(b *batch) (hits []hit, err error) {
	switch {
	case !b.lenient && len(b.conflict.Columns) > 0:
		hits = allKeys(b.rows, b.fields)
	case b.returning || !b.lenient:
		if hits, err = in.taken(b.rows, b.fields, false); err != nil {
			return nil, err
		}
	}
	if len(hits) > 0 && in.table.Intercepted {
		return nil, fmt.Errorf("gormtype: %s: %w, unless a trigger stored the row elsewhere", in.model.Name, ErrCollision)
	}
	collided := map[*record]bool{}
	for _, h := range hits {
		collided[h.row] = true
	}
	others := slices.DeleteFunc(slices.Clone(b.rows), func(r *record) bool { return collided[r] })
	b.rows = slices.DeleteFunc(b.rows, func(r *record) bool { return !collided[r] })
	if b.lenient {
		for _, r := range others {
			r.clear(in.stmt.Context) // no row has these keys
		}
	} else if len(others) > 0 {
		// The plugin's own clause hid a duplicate of the caller's. This raises it.
		_, err = in.send(&batch{rows: others})
	}
	return hits, err
}

// count reports the collisions, and says why no further attempt may follow, if so.
func (in *insertion) count(hits []hit, cause error) (refusal error) {
	counted := map[*record]bool{}
	for _, h := range hits {
		if !counted[h.row] {
			counted[h.row] = true
			h.row.attempts++
		}
		in.collided(h.row, h.key, cause)
		_, willing := hookOf(h.row)
		switch hooked := !in.stmt.SkipHooks && h.row.entries == nil && (in.model.BeforeSave || in.model.BeforeCreate); {
		case hooked && !willing:
			refusal = fmt.Errorf("gormtype: %s.%s: %w, and a hook has seen it: to allow another, implement gormtype.RegenerateHook",
				in.model.Name, h.key.field.Name, ErrCollision)
		case h.row.attempts >= in.maxAttempts:
			refusal = in.exhausted(h.key.field)
		}
	}
	return refusal
}

func hookOf(r *record) (RegenerateHook, bool) {
	if r.entries != nil {
		return nil, false
	}
	hook, ok := r.value.Addr().Interface().(RegenerateHook)
	return hook, ok
}

func (in *insertion) regenerate(hits []hit) error {
	for _, h := range hits {
		if err := in.draw(h.row, h.key); err != nil {
			return err
		}
	}
	told := map[*record]bool{}
	for _, h := range hits {
		hook, ok := hookOf(h.row)
		if !ok || in.stmt.SkipHooks || told[h.row] {
			continue
		}
		told[h.row] = true
		// As in GORM's callMethod, so that Statement.SetColumn finds the row.
		in.original.restore(in.stmt)
		in.stmt.CurDestIndex = h.row.index
		tx := in.db.Session(&gorm.Session{NewDB: true})
		tx.TranslateError = in.translate != nil
		if err := hook.AfterRegenerate(tx); err != nil {
			return err
		}
	}
	return nil
}

// giveUp returns the refusal with the database's own error. Where the database only
// skipped the rows, a plain INSERT gets that. It leaves a PostgreSQL transaction
// usable, unless part of the batch is stored in it.
func (in *insertion) giveUp(b *batch, refusal, cause error) error {
	if _, ok := collision.Parse(cause); !ok {
		if b.lookFirst {
			return refusal
		}
		raise := func() error {
			_, err := in.send(&batch{rows: b.rows})
			return err
		}
		if in.dialect == column.Postgres && in.inTx && in.affected == 0 {
			cause = in.underSavepoint(raise)
		} else {
			cause = raise()
		}
	}
	if cause == nil { // the other row has gone meanwhile
		for _, r := range b.rows {
			r.stored = true
		}
		return nil
	}
	if in.translate != nil {
		cause = in.translate(cause)
	}
	return fmt.Errorf("%w: %w", refusal, cause)
}

// underSavepoint keeps a PostgreSQL transaction usable after a unique violation.
func (in *insertion) underSavepoint(send func() error) error {
	pool := in.stmt.ConnPool
	if prepared, ok := pool.(*gorm.PreparedStmtTX); ok {
		pool = prepared.Tx // as in DB.SavePoint
	}
	exec := func(command string) error {
		_, err := pool.ExecContext(in.stmt.Context, command+" pkid_attempt")
		return err
	}
	if err := exec("SAVEPOINT"); err != nil {
		return err
	}
	err := send()
	if err == nil {
		return exec("RELEASE SAVEPOINT")
	}
	if _, ok := collision.Parse(err); !ok {
		return err
	}
	for _, command := range [...]string{"ROLLBACK TO SAVEPOINT", "RELEASE SAVEPOINT"} {
		if err := exec(command); err != nil {
			return err
		}
	}
	return err
}

// onConflict returns the statement's clause, if it is GORM's.
func onConflict(stmt *gorm.Statement) (clause.OnConflict, bool) {
	conflict, ok := stmt.Clauses[onConflictClause].Expression.(clause.OnConflict)
	return conflict, ok
}
