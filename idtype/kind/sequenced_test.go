package kind_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/pkid-go/pkid/idtype/kind"
)

type twitter = kind.Snowflake[kind.Twitter]

func TestSequenceExhaustionWaitsForTheNextTick(t *testing.T) {
	clock := &fakeClock{now: noon}
	g := must(kind.NewWorkerGenerator[twitter](3<<5|7, kind.WithClock(clock.Now), kind.WithMaxWait(time.Minute)))
	for want := range int64(4096) {
		k := next(t, g)
		datacenter, _ := k.Field("datacenter")
		machine, _ := k.Field("machine")
		if k.Sequence() != want || datacenter != 3 || machine != 7 {
			t.Fatalf("ID %d has sequence %d, datacenter %d, machine %d", want, k.Sequence(), datacenter, machine)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	if k, err := g.Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("the 4097th: %v, %v", k, err)
	}
	clock.setOnceWaiting(noon.Add(time.Millisecond))
	k := next(t, g)
	wantTime(t, k, noon.Add(time.Millisecond))
	if k.Sequence() != 0 {
		t.Errorf("sequence %d", k.Sequence())
	}
}

func TestClockStepsBack(t *testing.T) {
	clock := &fakeClock{now: noon}
	g := must(kind.NewWorkerGenerator[twitter](1, kind.WithClock(clock.Now), kind.WithMaxWait(time.Minute)))
	first := next(t, g)

	clock.set(noon.Add(-time.Minute - time.Millisecond))
	if k, err := g.Next(t.Context()); !errors.Is(err, kind.ErrClock) {
		t.Fatalf("beyond the limit: %v, %v", k, err)
	}
	clock.set(noon.Add(-time.Minute))
	clock.setOnceWaiting(noon)
	if k := next(t, g); k != first+1 {
		t.Errorf("within the limit: %v after %v", k, first)
	}
}

func TestStoppedClockIsNotWaitedForForever(t *testing.T) {
	t.Parallel()
	clock := &fakeClock{now: noon}
	g := must(kind.NewWorkerGenerator[twitter](1, kind.WithClock(clock.Now)))
	next(t, g)
	clock.set(noon.Add(-time.Millisecond))
	if k, err := g.Next(t.Context()); !errors.Is(err, kind.ErrClock) {
		t.Fatalf("got %v, %v", k, err)
	}
}

func TestEndsOfTheLayout(t *testing.T) {
	epoch, last := time.UnixMilli(1288834974657), time.Date(2080, 7, 10, 17, 30, 30, 208e6, time.UTC)
	clock := &fakeClock{now: epoch}
	g := must(kind.NewWorkerGenerator[twitter](0, kind.WithClock(clock.Now)))
	if next(t, g) == 0 {
		t.Error("the zero ID was generated")
	}
	clock.set(last)
	wantTime(t, next(t, g), last)
	for _, now := range []time.Time{last.Add(time.Millisecond), epoch.Add(-time.Nanosecond)} {
		clock.set(now)
		if k, err := g.Next(t.Context()); !errors.Is(err, kind.ErrOverflow) {
			t.Errorf("at %v: %v, %v", now, k, err)
		}
	}
}

func TestWorkerGeneratorsAreConcurrent(t *testing.T) {
	checkConcurrently(t, must(kind.NewWorkerGenerator[twitter](1023)), func(a, b twitter) bool { return a < b })
	type sony = kind.Snowflake[kind.Sonyflake]
	checkConcurrently(t, must(kind.NewWorkerGenerator[sony](65535)), func(a, b sony) bool { return a < b && b.Worker() == 65535 })
	type wideKey = kind.WideSnowflake[sharded]
	checkConcurrently(t, must(kind.NewWorkerGenerator[wideKey](0xabcde)), func(a, b wideKey) bool {
		region, _ := b.Field("region")
		return a.String() < b.String() && b.Worker() == 0xabcde && region == 0xab && kind.UUIDv8(b).Version() == 8
	})
}

// twoATick has two IDs in each tenth of a second.
type twoATick struct{}

func (twoATick) Layout() kind.Layout {
	l := fields(kind.Field{Role: kind.Time, Bits: 44}, kind.Field{Role: kind.Worker, Bits: 1}, kind.Field{Role: kind.Sequence, Bits: 1})
	l.Bits, l.Tick = 46, 100*time.Millisecond
	return l
}

// The last callers wait for longer than a stopped clock is waited for.
func TestLosingEveryTickToOthersIsNoStoppedClock(t *testing.T) {
	t.Parallel()
	g := must(kind.NewWorkerGenerator[kind.Snowflake[twoATick]](1))
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			if _, err := g.Next(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
}

func TestPausedCallerIsNoStoppedClock(t *testing.T) {
	t.Parallel()
	reads := 0
	g := must(kind.NewWorkerGenerator[twitter](1, kind.WithClock(func() time.Time {
		switch reads++; reads {
		case 2:
			return noon.Add(-time.Millisecond)
		case 3:
			time.Sleep(2100 * time.Millisecond) // the process is paused just after this reading
			return noon.Add(-time.Millisecond)
		}
		return noon
	})))
	if first, second := next(t, g), next(t, g); second != first+1 {
		t.Errorf("%v after %v", second, first)
	}
}
