package lease

import (
	"errors"
	"testing"
	"time"

	"github.com/pkid-go/pkid/idtype/kind"
)

func TestPauseBeyondTheLease(t *testing.T) {
	t.Parallel()
	db := withSteppableClock(t)
	var frozen handClock // as in a suspended machine, which cannot tell that time has passed
	var log events
	lower := snowflake[twoWorkers](t, db, WithRange(time.Hour))
	paused := snowflake[twoWorkers](t, db, WithRange(time.Hour), frozen.option(), log.option())
	until := value[time.Time](t, db, `SELECT reserved_until FROM pkid_lease_workers WHERE worker = 1`)

	stepIssuer(t, db, 2*time.Hour)
	renewNow(t, lower)
	successor := snowflake[twoWorkers](t, db, WithRange(time.Hour))
	theirs, last := next(t, successor), next(t, paused)
	if theirs.Worker() != 1 || last.Worker() != 1 || timeOf(theirs).Before(until) || !timeOf(last).Before(until) {
		t.Fatalf("the ranges of number 1 meet at %v, but it made IDs at %v and %v", until, timeOf(last), timeOf(theirs))
	}

	frozen.pass(2 * time.Hour)
	eventually(t, "the loss to be noticed", func() bool {
		_, err := paused.Next(ended())
		wantError(t, err, ErrUnavailable)
		return errors.Is(err, ErrNoWorker)
	})
	check(t, lower.Close())
	log.await(t, `lost" namespace=snowflake worker=1`, `acquired" namespace=snowflake worker=0`)
	if id := next(t, paused); id.Worker() != 0 || id <= last {
		t.Errorf("%d, of worker %d, follows %d", id, id.Worker(), last)
	}

	check(t, paused.Close())
	if held := value[int](t, db, `SELECT worker FROM pkid_lease_workers WHERE owner IS NOT NULL`); held != 1 {
		t.Errorf("number %d is held, want the successor's", held)
	}
}

func TestIssuerClockStepsBack(t *testing.T) {
	t.Parallel()
	db := withSteppableClock(t)
	g := snowflake[twoWorkers](t, db, WithRange(minRange))
	last := next(t, g)
	stepIssuer(t, db, -3*time.Hour)
	renewNow(t, g)
	for range 3 * 4096 {
		id := next(t, g)
		if id <= last {
			t.Fatalf("%d follows %d", id, last)
		}
		last = id
	}
	if lead := g.Status().Lead; lead < 2*time.Hour || lead > 3*time.Hour+time.Second {
		t.Errorf("the lead is %v after a step of 3 hours", lead)
	}
	check(t, g.Close())

	if id := next(t, snowflake[twoWorkers](t, db)); id.Worker() != 1 || timeOf(id).After(issuerNow(t, db)) {
		t.Errorf("got worker %d at %v, want the number that is not ahead", id.Worker(), timeOf(id))
	}
	if id := next(t, snowflake[twoWorkers](t, db)); id.Worker() != 0 || id <= last {
		t.Errorf("with no other number left, got %d, of worker %d, after %d", id, id.Worker(), last)
	}
}

func TestIssuerClockStepsForward(t *testing.T) {
	t.Parallel()
	db := withSteppableClock(t)
	g := snowflake[twoWorkers](t, db)
	stepIssuer(t, db, 3*time.Hour)
	then := issuerNow(t, db)
	renewNow(t, g)
	if at := timeOf(next(t, g)); at.Before(then.Add(-time.Millisecond)) {
		t.Errorf("the ID is from %v, and the issuer is at %v", at, then)
	}
}

func TestOutsideTheLayoutsTime(t *testing.T) {
	t.Parallel()
	db := withSteppableClock(t)
	const year = 365 * 24 * time.Hour
	g := snowflake[kind.Twitter](t, db)
	stepIssuer(t, db, 80*year)
	renewNow(t, g)
	_, err := g.Next(t.Context())
	wantError(t, err, kind.ErrOverflow, "past the last", "2080-")
	wantError(t, g.Status().Err, kind.ErrOverflow)
	check(t, g.Close())

	_, err = Snowflake[kind.Twitter](t.Context(), db)
	wantError(t, err, kind.ErrOverflow, "past the last")
	run(t, db, `UPDATE clock SET shift = '2014-01-01' - now()`)
	_, err = Snowflake[kind.Discord](t.Context(), db, WithNamespace("early"))
	wantError(t, err, kind.ErrOverflow, "before the first")
	if held := value[int](t, db, `SELECT count(owner) FROM pkid_lease_workers`); held != 0 {
		t.Errorf("constructors that failed hold %d numbers", held)
	}
}
