package rekey_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pkid-go/pkid/migrations/rekey"
)

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// whenWaiting returns an option that calls do once, when the run says that it waits for others.
func whenWaiting(do func()) rekey.Option {
	once := sync.OnceFunc(do)
	return rekey.WithLogger(slog.New(slog.NewTextHandler(writerFunc(func(line []byte) {
		if strings.Contains(string(line), "waiting for other transactions") {
			once()
		}
	}), nil)))
}

func (d *db) await(sql string) {
	d.Helper()
	for deadline := time.Now().Add(2 * time.Minute); d.text(sql) != "t"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatalf("never true: %s", sql)
		}
	}
}

const buildWaits = `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database()
	AND query LIKE 'CREATE%CONCURRENTLY%' AND wait_event = 'virtualxid')`

func TestChildrenWrittenAndMovedAtEveryStep(t *testing.T) {
	d := newDB(t, family+"CREATE TABLE truth AS SELECT id, parent_id FROM child")
	writes := rekey.WithProgress(func(rekey.Progress) {
		d.exec(`WITH p AS (INSERT INTO parent (name) VALUES ('new') RETURNING id),
				c AS (INSERT INTO child (parent_id) SELECT id FROM p UNION SELECT 5 RETURNING id, parent_id) INSERT INTO truth TABLE c;
			UPDATE child SET parent_id = parent_id % 10 + 1 WHERE id IN (1, 10); UPDATE truth SET parent_id = parent_id % 10 + 1 WHERE id IN (1, 10)`)
	})
	d.expand("parent", rekey.UUIDv7, writes, rekey.WithBatchSize(4), rekey.WithPause(time.Millisecond))
	d.ok(rekey.Swap(t.Context(), d.config, "parent", writes))
	d.contract("parent", writes, rekey.WithMapping())
	d.want("SELECT id, old_key FROM child LEFT JOIN parent_key_map ON new_key = parent_id_uuid ORDER BY 1", d.text("TABLE truth ORDER BY 1"))
}

func TestWaitsForSnapshotsOlderThanTheBackfill(t *testing.T) {
	d := newDB(t, family)
	old := d.another()
	old.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	done := make(chan error, 1)
	go func() { done <- rekey.Expand(t.Context(), d.config, "parent", rekey.UUIDv7) }()
	d.await(buildWaits)
	old.exec("INSERT INTO child (parent_id) VALUES (1); COMMIT")
	d.ok(<-done)
	d.want(wrongLinks, "0")
}

func TestRebuildsAnIndexLeftInvalid(t *testing.T) {
	d := newDB(t, family)
	old := d.another()
	old.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- rekey.Expand(ctx, d.config, "parent", rekey.UUIDv7) }()
	d.await(buildWaits)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	d.awaitIdle()
	old.exec("COMMIT")
	const invalid = "SELECT count(*) FROM pg_index WHERE NOT indisvalid"
	d.want(invalid, "1")
	d.change("parent", rekey.UUIDv7)
	d.want(invalid, "0")
}

func TestBackfillNeitherWaitsForWritersNorBlocksThem(t *testing.T) {
	for _, table := range []string{"parent", "child"} {
		t.Run(table, func(t *testing.T) {
			d := newDB(t, family)
			waited := false
			lock := before(map[string]string{"parent": "backfill the key", "child": "backfill the link"}[table], func() {
				d.exec("BEGIN; SELECT FROM " + table + " WHERE id = 5 FOR UPDATE")
			})
			d.expand("parent", rekey.UUIDv7, lock, whenWaiting(func() {
				waited = true
				if table == "parent" {
					// With an index on the new key, its backfill would block inserts of children.
					d.want("SELECT count(*) FROM pg_indexes WHERE tablename = 'parent'", "1")
					d.want("SELECT id FROM parent WHERE id_uuid IS NULL", "5")
				}
				d.exec("SELECT FROM " + table + " FOR UPDATE NOWAIT; COMMIT")
			}))
			if !waited {
				t.Error("the backfill ended with a row unfilled")
			}
			d.want(wrongLinks, "0")
		})
	}
}

func TestSwapGivesWayToAWriter(t *testing.T) {
	d := newDB(t, family)
	d.expand("parent", rekey.UUIDv7)
	// The writer holds the child and then wants the parent; the swap asks in the opposite order.
	writer := d.another()
	writer.exec("BEGIN; UPDATE child SET name = 'held' WHERE id = 1")
	done := make(chan error, 1)
	go func() { done <- rekey.Swap(t.Context(), d.config, "parent") }()
	d.await("SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'child'::regclass AND NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))")
	writer.exec("UPDATE parent SET name = 'held' WHERE id = 1")
	d.exec("UPDATE child SET name = 'not held up' WHERE id = 2")
	writer.exec("COMMIT")
	d.ok(<-done)
}

func TestDeleteThatClearsTwoUnfilledLinks(t *testing.T) {
	d := newDB(t, family+`CREATE TABLE edits (author int REFERENCES parent ON DELETE SET NULL, editor int REFERENCES parent ON DELETE SET NULL);
		INSERT INTO edits VALUES (1, 1), (1, 2)`)
	d.expand("parent", rekey.UUIDv7, before(`backfill the link columns of "public"."edits"`, func() { d.exec("DELETE FROM parent WHERE id = 1") }))
	d.want("SELECT author_uuid, editor, editor_uuid IS NULL FROM edits ORDER BY 2", "NULL 2 f\nNULL NULL t")
}

func TestBackfillStopsAtAnOrphan(t *testing.T) {
	d := newDB(t, family)
	err := rekey.Expand(t.Context(), d.config, "parent", rekey.UUIDv7, before("add the link", func() {
		d.exec("SET session_replication_role = replica; DELETE FROM parent WHERE id = 3; RESET session_replication_role")
	}))
	if err == nil || !strings.Contains(err.Error(), "point at no parent") {
		t.Fatal(err)
	}
	d.exec("DELETE FROM child WHERE id = 3")
	d.change("parent", rekey.UUIDv7)
}

func TestRunsExcludeEachOther(t *testing.T) {
	d := newDB(t, family+"CREATE TABLE unrelated (id int PRIMARY KEY)")
	d.expand("parent", rekey.UUIDv7, before("backfill", func() {
		var others sync.WaitGroup
		for _, table := range []string{"parent", "child"} {
			others.Go(func() {
				if err := rekey.Expand(t.Context(), d.config, table, rekey.UUIDv7); !errors.Is(err, rekey.ErrBusy) {
					t.Errorf("%s: got %v", table, err)
				}
			})
		}
		d.change("unrelated", rekey.Bigint)
		others.Wait()
		if state := d.status("parent"); !state.Running || state.Phase != rekey.Expanding || !strings.HasPrefix(state.Remaining[0], "backfill") {
			t.Errorf("status: %+v", state)
		}
	}))
}

// The plan's warnings are true, and what it does not warn of keeps working.
func TestWhatThePlanWarnsOf(t *testing.T) {
	d := newDB(t, family)
	d.exec("PREPARE star AS SELECT * FROM parent; EXECUTE star")
	d.expand("parent", rekey.UUIDv7)
	d.fails("EXECUTE star", "0A000")
	d.exec("SELECT name FROM parent GROUP BY id")
	d.fails("UPDATE child SET parent_id = 2, parent_id_uuid = NULL WHERE id = 2", "23514")
	d.swap("parent")
	d.fails("SELECT name FROM parent GROUP BY id", "42803")
	d.exec("SELECT name FROM parent GROUP BY id, id_uuid")
	d.fails("INSERT INTO parent VALUES (1) ON CONFLICT ON CONSTRAINT parent_pkey DO NOTHING", "23505")
	d.exec("INSERT INTO parent VALUES (1) ON CONFLICT (id) DO NOTHING")
}

func TestSurvivesTheRolesSettings(t *testing.T) {
	d := newDB(t, family+`CREATE FUNCTION inner_check(text) RETURNS bool LANGUAGE sql IMMUTABLE AS 'SELECT true';
		CREATE FUNCTION outer_check(text) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN inner_check($1); END';
		ALTER TABLE child ADD CHECK (outer_check(name) OR parent_id IS NULL); COMMENT ON COLUMN parent.id IS 'a\b'`)
	d.config = d.config.Copy()
	for name, value := range map[string]string{
		"default_transaction_isolation": "serializable", "quote_all_identifiers": "on", "DateStyle": "German", "TimeZone": "Asia/Kathmandu",
	} {
		d.config.RuntimeParams[name] = value
	}
	d.change("parent", rekey.ULID)
	d.want("SELECT description FROM pg_description WHERE objoid = 'parent'::regclass", `a\b`)
}

func TestConcurrentUpserts(t *testing.T) {
	// The first index holds an insert between its check for a conflict and the unique indexes.
	d := newDB(t, family+`CREATE TABLE likes (parent_id int REFERENCES parent, held bool);
		CREATE FUNCTION hold(held bool) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS
			'BEGIN IF held THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN held; END';
		CREATE INDEX ON likes (hold(held)); CREATE UNIQUE INDEX ON likes (parent_id)`)
	loser := d.another()
	race := func(target string) error {
		d.exec("DELETE FROM likes; SELECT pg_advisory_lock(1)")
		done := make(chan error, 1)
		go func() { done <- loser.try("INSERT INTO likes VALUES (1, true) ON CONFLICT " + target + " DO NOTHING") }()
		d.await("SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory')")
		d.exec("INSERT INTO likes VALUES (1, false)")
		d.exec("SELECT pg_advisory_unlock(1)")
		return <-done
	}
	d.ok(race("(parent_id)"))
	d.expand("parent", rekey.UUIDv7)
	d.same("the SQLSTATE", code(race("(parent_id)")), "23505")
	d.ok(race(""))
	d.swap("parent")
	d.contract("parent", rekey.WithOldNames())
}

// Django defers every foreign key, and may delete a parent before its children.
func TestDeferredForeignKeys(t *testing.T) {
	d := newDB(t, family+`CREATE TABLE later (parent_id int NOT NULL REFERENCES parent DEFERRABLE INITIALLY DEFERRED, name text);
		INSERT INTO later SELECT id, name FROM parent`)
	writes := rekey.WithProgress(func(rekey.Progress) {
		d.exec(`INSERT INTO parent VALUES (99); INSERT INTO later VALUES (99)`)
		d.exec("DELETE FROM parent WHERE id = 99; UPDATE later SET name = name; DELETE FROM later WHERE parent_id = 99")
	})
	d.expand("parent", rekey.UUIDv7, rekey.WithParentsFirst(), writes)
	d.fails("INSERT INTO later VALUES (99); INSERT INTO parent VALUES (99)", "23503")
	d.ok(rekey.Swap(t.Context(), d.config, "parent", writes))
	d.contract("parent", writes, rekey.WithOldNames())
	d.want("SELECT count(*) FROM later l JOIN parent p ON p.id = l.parent_id AND p.name = l.name", "10")
	d.exec("INSERT INTO later (parent_id) VALUES (md5('')::uuid); INSERT INTO parent (id) VALUES (md5('')::uuid)")
}
