package lease

import (
	"testing"
	"time"

	"github.com/pkid-go/pkid/idtype/kind"
)

func TestRenewalLeavesAReadOnlySession(t *testing.T) {
	t.Parallel()
	db, _ := installed(t)
	db.SetMaxOpenConns(1)
	g := snowflake[kind.Twitter](t, db, WithRange(time.Hour))
	run(t, db, `SET default_transaction_read_only = on`) // as on a primary that was demoted
	renewNow(t, g)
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
