package rekey

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Lock modes. The first two block no reader or writer.
const (
	rowLocks     = "ROW EXCLUSIVE"
	schemaLock   = "SHARE UPDATE EXCLUSIVE"
	writeLock    = "SHARE ROW EXCLUSIVE"
	completeLock = "ACCESS EXCLUSIVE"
)

// step is the unit of resuming. Its SQL commits together with the record that it
// is done. A step that cannot be one transaction has a run, which is safe to repeat.
type step struct {
	id     string // stored once it is done, and shown to the user
	lock   string
	tables []relation
	sql    []string

	run    func(context.Context, *session, Progress) error // instead of sql, which is then for show
	guard  func(context.Context, *session) error           // runs once the tables' schemas cannot change
	always bool                                            // a check: it is never recorded
	next   func(*record)                                   // alters the record that is saved with it
}

func (st step) blocks() bool { return st.lock == writeLock || st.lock == completeLock }

func enter(phase Phase) func(*record) { return func(r *record) { r.phase = phase } }

// runSteps runs the steps that the record does not have as done.
func (s *session) runSteps(ctx context.Context, r *record, steps []step) error {
	for n, st := range steps {
		if r.isDone(st.id) {
			continue
		}
		progress := Progress{Step: st.id, Number: n + 1, Steps: len(steps)}
		s.progress(progress)
		began := time.Now()
		if err := s.runStep(ctx, r, st, progress); err != nil {
			if isRefusal(err) {
				return err
			}
			if ctx.Err() != nil {
				err = ctx.Err()
			}
			// PgError.Error leaves out the detail, which names the objects in the way.
			if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "2BP01" {
				err = fmt.Errorf("%w: %s", err, pgErr.Detail)
			}
			return fmt.Errorf("rekey: step %d of %d (%s) did not finish; run %s again to resume: %w", n+1, len(steps), st.id, strings.ToLower(s.call), err)
		}
		s.logger.InfoContext(ctx, "step done", "step", st.id, "number", n+1, "steps", len(steps), "took", time.Since(began))
	}
	return nil
}

func (s *session) runStep(ctx context.Context, r *record, st step, progress Progress) error {
	script := st.sql
	if st.run != nil {
		if err := st.run(ctx, s, progress); err != nil || st.always {
			return err
		}
		script = nil
	}
	after, described := *r, *r.change
	after.change, after.done = &described, append(slices.Clone(r.done), st.id)
	if st.next != nil {
		st.next(&after)
	}
	if after.phase != NotStarted {
		save, err := after.saveSQL()
		if err != nil {
			return err
		}
		script = append(slices.Clone(script), save)
	}
	err := s.retry(ctx, st.id, func(attempt int) error {
		if st.blocks() {
			return s.execLocked(ctx, st, script, attempt)
		}
		return s.exec(ctx, strings.Join(script, ";\n"))
	})
	if err == nil {
		*r = after
	}
	return err
}

// execLocked first takes a lock that waits out autovacuum and other DDL without
// blocking writers. It then asks for all the blocking locks in one statement
// under statement_timeout, since lock_timeout would start afresh for each table.
func (s *session) execLocked(ctx context.Context, st step, script []string, attempt int) error {
	if err := s.exec(ctx, "BEGIN; "+lockSQL(st.tables, schemaLock)); err != nil {
		return err
	}
	if st.guard != nil {
		if err := st.guard(ctx, s); err != nil {
			return err
		}
	}
	// Writers may take the tables in any order, and ours must match it to get through.
	tables := slices.Clone(st.tables)
	if attempt > 0 {
		rand.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
	}
	timeout := s.lockTimeout.Milliseconds()
	return s.exec(ctx, fmt.Sprintf("SET LOCAL lock_timeout = %[1]d; SET LOCAL statement_timeout = %[1]d; %s; SET LOCAL statement_timeout = 0;\n%s;\nCOMMIT",
		timeout, lockSQL(tables, st.lock), strings.Join(script, ";\n")))
}

func lockSQL(tables []relation, mode string) string {
	return "LOCK TABLE " + strings.Join(quoteAll(tables), ", ") + " IN " + mode + " MODE"
}

func quoteAll(tables []relation) []string {
	quoted := make([]string, len(tables))
	for i, t := range tables {
		quoted[i] = t.String()
	}
	return quoted
}

// retry repeats try for as long as it loses out on a lock and the context lasts.
func (s *session) retry(ctx context.Context, id string, try func(attempt int) error) error {
	for attempt := 0; ; attempt++ {
		err := try(attempt)
		if !hasCode(err, "57014", "55P03", "40P01") || ctx.Err() != nil {
			return err
		}
		if err := s.exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
		if err := s.backOff(ctx, attempt, "waiting for other transactions to release the tables", id); err != nil {
			return err
		}
	}
}

// backOff rests for one lock timeout at first and for up to 32, so that writers
// have the tables most of the time however long the wait.
func (s *session) backOff(ctx context.Context, attempt int, message, id string) error {
	if attempt%10 == 2 {
		s.logger.WarnContext(ctx, message, "step", id, "attempts", attempt+1)
	}
	return sleep(ctx, s.lockTimeout<<min(attempt, 5))
}
