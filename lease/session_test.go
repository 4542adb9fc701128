package lease

import (
	"database/sql"
	"testing"
	"time"

	"github.com/pkid-go/pkid/idtype/kind"
)

// eachDriver gives test a pool of one connection, so that it can set the state of
// the session that lease will borrow.
func eachDriver(t *testing.T, test func(t *testing.T, db *sql.DB)) {
	for _, driver := range []string{"pgx", "postgres"} {
		t.Run(driver, func(t *testing.T) {
			_, dsn := installed(t)
			db := connect(t, driver, dsn)
			db.SetMaxOpenConns(1)
			test(t, db)
		})
	}
}

func TestGrantInsideAStrayTransactionIsNotUsed(t *testing.T) {
	t.Parallel()
	eachDriver(t, func(t *testing.T, db *sql.DB) {
		run(t, db, `BEGIN`)
		g, err := Int64(t.Context(), db)
		run(t, db, `ROLLBACK`)
		if err != nil { // some drivers drop such a connection themselves
			wantError(t, err, nil, "inside a transaction")
			g = counter(t, db)
		}
		if first, second := next(t, g), next(t, counter(t, db)); first == second {
			t.Errorf("two generators made %d", first)
		}
		check(t, g.Close())
	})
}

func TestRenewalLeavesAnUnusableSession(t *testing.T) {
	t.Parallel()
	eachDriver(t, func(t *testing.T, db *sql.DB) {
		g := snowflake[kind.Twitter](t, db, WithRange(time.Hour))
		run(t, db, `SET default_transaction_read_only = on`) // as on a primary that was demoted
		renewNow(t, g)
		_, err := db.ExecContext(t.Context(), `BEGIN; SELECT 1/0; COMMIT`)
		wantError(t, err, nil)
		renewNow(t, g)
	})
}

func TestIdleConnectionsThatDiedAreSkipped(t *testing.T) {
	t.Parallel()
	_, dsn := installed(t)
	network := newRelay(t, dsn)
	db := connect(t, "postgres", network.url)
	var idle [5]*sql.Conn
	db.SetMaxIdleConns(len(idle))
	for i := range idle {
		conn, err := db.Conn(t.Context())
		check(t, err)
		idle[i] = conn
	}
	for _, conn := range idle {
		check(t, conn.Close())
	}
	network.cut()
	next(t, counter(t, db))
}

// heldUpRenewals makes a renewal wait for an advisory lock, and ignore its client's
// cancel, as one that is still in the network does.
const heldUpRenewals = `
	CREATE FUNCTION hold_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		LOOP
			BEGIN
				PERFORM pg_advisory_xact_lock(TG_RELID::bigint);
				RETURN NULL;
			EXCEPTION WHEN query_canceled THEN
			END;
		END LOOP;
	END $$;
	CREATE TRIGGER hold_up BEFORE INSERT ON pkid_lease_workers EXECUTE FUNCTION hold_up()`

func TestRenewalThatLandsAfterClose(t *testing.T) {
	t.Parallel()
	db, _ := installed(t)
	g := snowflake[kind.Twitter](t, db, WithRange(time.Hour))
	run(t, db, heldUpRenewals)
	gate, err := db.BeginTx(t.Context(), nil)
	check(t, err)
	_, err = gate.ExecContext(t.Context(), `SELECT pg_advisory_xact_lock('pkid_lease_workers'::regclass::bigint)`)
	check(t, err)
	g.keeper.demand()
	eventually(t, "the renewal to be held up", func() bool {
		return value[bool](t, db, `SELECT EXISTS (SELECT FROM pg_locks WHERE objid = 'pkid_lease_workers'::regclass AND NOT granted)`)
	})

	check(t, g.Close())
	check(t, gate.Commit())
	run(t, db, `DO $$ BEGIN LOCK pkid_lease_workers; END $$`) // waits for the renewal
	if held := value[int](t, db, `SELECT count(owner) FROM pkid_lease_workers`); held != 0 {
		t.Error("the number is held again after Close")
	}
}
