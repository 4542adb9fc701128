package kind_test

import (
	"encoding"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/pkid-go/pkid/idtype/kind"
)

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func parse[K any, P interface {
	*K
	encoding.TextUnmarshaler
}](t *testing.T, text string) (k K) {
	t.Helper()
	if err := P(&k).UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return k
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func next[K any](t *testing.T, g kind.Generator[K]) K {
	t.Helper()
	k, err := g.Next(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func wantTime[K kind.Kind[K]](t *testing.T, k K, want time.Time) {
	t.Helper()
	if got, ok := k.Time(); !ok || !got.Equal(want) || got.Location() != time.UTC {
		t.Errorf("time of %v = %v, %v, want %v", k, got, ok, want.UTC())
	}
}

func seeded(seed byte) *rand.ChaCha8 { return rand.NewChaCha8([32]byte{seed}) }

// repeat is entropy that is all one byte.
type repeat byte

func (r repeat) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(r)
	}
	return len(p), nil
}

// fakeClock stands still until it is set, and counts its readings.
type fakeClock struct {
	mu    sync.Mutex
	now   time.Time
	reads int
}

func (c *fakeClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reads++
	return c.now
}

func (c *fakeClock) set(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = now
}

// setOnceWaiting sets the clock after it has been read several more times, which
// only a generator that is waiting does.
func (c *fakeClock) setOnceWaiting(now time.Time) {
	reads := func() int {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.reads
	}
	enough := reads() + 5
	go func() {
		for reads() < enough {
			time.Sleep(time.Millisecond)
		}
		c.set(now)
	}()
}

// Layouts of a user.
type (
	key100  struct{}
	tiny    struct{}
	token   struct{}
	asUUID  struct{}
	sharded struct{}
)

func fields(f ...kind.Field) kind.Layout { return kind.Layout{Fields: f} }

func (key100) Layout() kind.Layout {
	return fields(kind.Field{Role: kind.Time, Bits: 48}, kind.Field{Role: kind.Random, Bits: 52})
}

func (tiny) Layout() kind.Layout {
	return fields(kind.Field{Role: kind.Time, Bits: 48}, kind.Field{Role: kind.Random, Bits: 4})
}

func (token) Layout() kind.Layout { return fields(kind.Field{Role: kind.Random, Bits: 3}) }

func (asUUID) Layout() kind.Layout {
	l := fields(kind.Field{Role: kind.Time, Bits: 62}, kind.Field{Role: kind.Random, Bits: 60})
	l.Tick, l.UUID = time.Microsecond, true
	return l
}

func (sharded) Layout() kind.Layout {
	l := fields(kind.Field{Role: kind.Time, Bits: 44}, kind.Field{Role: kind.Worker, Bits: 8, Name: "region"},
		kind.Field{Role: kind.Worker, Bits: 12}, kind.Field{Role: kind.Sequence, Bits: 16}, kind.Field{Role: kind.Random, Bits: 42})
	l.UUID = true
	return l
}
