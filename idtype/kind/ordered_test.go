package kind_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/big"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/pkid-go/pkid/idtype/kind"
)

func TestIncrementFollowsTheSpecification(t *testing.T) {
	first := parse[kind.ULID](t, "01BX5ZZKBKACTAV9WEVGEMMVRZ")
	at, _ := first.Time()
	clock := &fakeClock{now: at}
	g := must(kind.NewGenerator[kind.ULID](kind.WithOrder(kind.Increment), kind.WithClock(clock.Now), kind.WithEntropy(bytes.NewReader(first[6:]))))
	if a, b := next(t, g), next(t, g); a != first || b.String() != "01BX5ZZKBKACTAV9WEVGEMMVS0" {
		t.Errorf("got %v, %v", a, b)
	}
	clock.set(at.Add(-time.Hour))
	if got := next(t, g).String(); got != "01BX5ZZKBKACTAV9WEVGEMMVS1" {
		t.Errorf("after a step back: %v", got)
	}
}

func TestIncrementOverflowsUntilTheNextMillisecond(t *testing.T) {
	clock := &fakeClock{now: noon}
	g := must(kind.NewGenerator[kind.ULID](kind.WithOrder(kind.Increment), kind.WithClock(clock.Now), kind.WithEntropy(repeat(0xff))))
	next(t, g)
	for range 2 {
		if k, err := g.Next(t.Context()); !errors.Is(err, kind.ErrOverflow) || k != (kind.ULID{}) {
			t.Fatalf("got %v, %v", k, err)
		}
	}
	clock.set(noon.Add(time.Millisecond))
	wantTime(t, next(t, g), noon.Add(time.Millisecond))
}

func TestRandomStepHidesTheNeighbour(t *testing.T) {
	g := must(kind.NewGenerator[kind.ULID](kind.WithClock((&fakeClock{now: noon}).Now), kind.WithEntropy(seeded(1))))
	last, seen, widest := next(t, g), map[uint64]bool{}, 0
	for range 1000 {
		k := next(t, g)
		step := new(big.Int).Sub(wide(k), wide(last))
		if step.Sign() <= 0 || step.BitLen() < 16 || seen[step.Uint64()] {
			t.Fatalf("a step of %v", step)
		}
		last, seen[step.Uint64()], widest = k, true, max(widest, step.BitLen())
	}
	if widest != 40 {
		t.Errorf("the widest step has %d bits, want 40", widest)
	}
}

func TestRandomStepCarriesPastVersionAndVariant(t *testing.T) {
	g := must(kind.NewGenerator[kind.UUIDv7](kind.WithClock((&fakeClock{now: noon}).Now), kind.WithEntropy(repeat(0xff))))
	full, carried := next(t, g), next(t, g)
	wantTime(t, full, noon)
	wantTime(t, carried, noon.Add(time.Millisecond))
	if got := carried.String()[14:]; got != "7000-8000-00ffffffffff" {
		t.Errorf("carried to %v", carried)
	}
}

func TestUnorderedDrawsAfreshAndFollowsTheClock(t *testing.T) {
	clock := &fakeClock{now: noon}
	g := must(kind.NewGenerator[kind.ULID](kind.WithOrder(kind.Unordered), kind.WithClock(clock.Now), kind.WithEntropy(seeded(1))))
	last, descents := next(t, g), 0
	for range 1000 {
		k := next(t, g)
		if k.String() < last.String() {
			descents++
		}
		last = k
	}
	if descents < 400 || descents > 600 {
		t.Errorf("%d of 1000 IDs were below the one before", descents)
	}
	clock.set(noon.Add(-time.Hour))
	wantTime(t, next(t, g), noon.Add(-time.Hour))
}

func increases[K kind.Local[K]](t *testing.T) {
	t.Run(kind.Describe[K]().Name(), func(t *testing.T) {
		// The clock jumps up to 5 ms either way, with a slight drift forwards.
		var mu sync.Mutex
		random, now := rand.New(seeded(2)), noon
		g := must(kind.NewGenerator[K](kind.WithClock(func() time.Time {
			mu.Lock()
			defer mu.Unlock()
			now = now.Add(time.Duration(random.IntN(10_100)-5000) * time.Microsecond)
			return now
		})))
		checkConcurrently(t, g, func(a, b K) bool { return a.String() < b.String() })
		checkConcurrently(t, must(kind.NewGenerator[K]()), func(a, b K) bool { return a.String() < b.String() })
	})
}

// checkConcurrently wants no ID twice, and each goroutine's in the given order.
func checkConcurrently[K kind.Kind[K]](t *testing.T, g kind.Generator[K], inOrder func(a, b K) bool) {
	t.Helper()
	var made [8][2500]K
	var group sync.WaitGroup
	for i := range made {
		group.Go(func() {
			for j := range made[i] {
				made[i][j] = must(g.Next(t.Context()))
			}
		})
	}
	group.Wait()
	var zero K
	seen := map[K]bool{zero: true}
	for i := range made {
		for j, k := range made[i] {
			if seen[k] || j > 0 && !inOrder(made[i][j-1], k) {
				t.Fatalf("%v is repeated or out of order", k)
			}
			seen[k] = true
		}
	}
}

func TestStrictlyIncreasingWhateverTheClockDoes(t *testing.T) {
	increases[kind.ULID](t)
	increases[kind.UUIDv7](t)
	increases[kind.UUIDv6](t)
	increases[kind.TypeID](t)
	increases[kind.Custom[key100]](t)
	increases[kind.Custom[asUUID]](t)
}

func TestNarrowFormatStaysNearTheClock(t *testing.T) {
	clock := &fakeClock{now: noon}
	g := must(kind.NewGenerator[kind.Custom[tiny]](kind.WithClock(clock.Now), kind.WithEntropy(repeat(0))))
	for range 32 {
		next(t, g)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if k, err := g.Next(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("two ticks ahead: %v, %v", k, err)
	}
	clock.setOnceWaiting(noon.Add(time.Millisecond))
	wantTime(t, next(t, g), noon.Add(2*time.Millisecond))
}

func TestSystemClockIsNeverStale(t *testing.T) {
	g := must(kind.NewGenerator[kind.ULID]())
	for range 100_000 {
		before := time.Now().Truncate(time.Millisecond)
		at, _ := next(t, g).Time()
		if after := time.Now(); at.Before(before) || at.After(after) {
			t.Fatalf("%v is not between %v and %v", at, before, after)
		}
	}
}

func TestSystemClockUnderSynctest(t *testing.T) {
	g := must(kind.NewGenerator[kind.ULID](kind.WithOrder(kind.Unordered)))
	next(t, g)
	synctest.Test(t, func(t *testing.T) {
		wantTime(t, next(t, g), time.Now())
		time.Sleep(time.Hour)
		wantTime(t, next(t, g), time.Now())
	})
}

func TestFailuresOfClockAndEntropy(t *testing.T) {
	for _, now := range []time.Time{time.UnixMilli(-1), time.UnixMilli(1 << 48)} {
		g := must(kind.NewGenerator[kind.ULID](kind.WithClock(func() time.Time { return now })))
		if k, err := g.Next(t.Context()); !errors.Is(err, kind.ErrOverflow) {
			t.Errorf("at %v: %v, %v", now, k, err)
		}
	}
	broken := kind.WithEntropy(iotest.ErrReader(io.ErrClosedPipe))
	_, err1 := must(kind.NewGenerator[kind.ULID](broken)).Next(t.Context())
	_, err2 := must(kind.NewGenerator[kind.UUIDv4](broken)).Next(t.Context())
	_, err3 := kind.NewGenerator[kind.ObjectID](broken)
	for _, err := range []error{err1, err2, err3} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("with broken entropy: %v", err)
		}
	}
}
