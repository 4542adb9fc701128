package kind_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pkid-go/pkid/idtype/kind"
)

func TestUUIDv4UsesAllItsRandomBits(t *testing.T) {
	for _, options := range [][]kind.Option{nil, {kind.WithEntropy(seeded(1))}} {
		g := must(kind.NewGenerator[kind.UUIDv4](options...))
		var everSet, everClear kind.UUIDv4
		for range 1000 {
			for i, b := range next(t, g) {
				everSet[i] |= b
				everClear[i] |= ^b
			}
		}
		if everSet.String() != "ffffffff-ffff-4fff-bfff-ffffffffffff" || everClear.String() != "ffffffff-ffff-bfff-7fff-ffffffffffff" {
			t.Errorf("ever set %v, ever clear %v", everSet, everClear)
		}
		checkConcurrently(t, g, func(_, b kind.UUIDv4) bool { return b.Version() == 4 })
	}
}

func TestARepeatedOptionIsRefused(t *testing.T) {
	_, err := kind.NewGenerator[kind.ULID](kind.WithOrder(kind.Increment), kind.Option{}, kind.WithOrder(kind.Unordered))
	if want := "kind: WithOrder is given twice"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestUUIDv1(t *testing.T) {
	clock := kind.WithClock((&fakeClock{now: noon}).Now)
	g := must(kind.NewGenerator[kind.UUIDv1](clock, kind.WithEntropy(repeat(0))))
	first := next(t, g)
	wantTime(t, first, noon)
	wantTime(t, next(t, g), noon.Add(100*time.Nanosecond))
	if first.Version() != 1 || first.Node() != [6]byte{1} {
		t.Errorf("%v: a random node must have the multicast bit", first)
	}
	node := [6]byte{2, 3, 4, 5, 6, 7}
	if got := next(t, must(kind.NewGenerator[kind.UUIDv6](kind.WithNode(node)))); got.Node() != node || got.Version() != 6 {
		t.Errorf("with a node: %v", got)
	}
	checkConcurrently(t, g, func(a, b kind.UUIDv1) bool { return a.Node() == b.Node() })
}

func TestObjectIDCounterWrapsAndNeverRepeats(t *testing.T) {
	g := must(kind.NewGenerator[kind.ObjectID](kind.WithClock(func() time.Time { return noon }), kind.WithEntropy(repeat(0xff))))
	first, second := next(t, g), next(t, g)
	wantTime(t, first, noon)
	if first.Counter() != 0xffffff || second.Counter() != 0 || first.Random() != second.Random() {
		t.Errorf("got %v, %v", first, second)
	}
	ctx := t.Context()
	for range 1<<24 - 2 {
		_, _ = g.Next(ctx)
	}
	if lapped := next(t, g); lapped.Counter() != first.Counter() || lapped == first {
		t.Errorf("a lap after %v comes %v", first, lapped)
	}
	checkConcurrently(t, must(kind.NewGenerator[kind.ObjectID]()), func(a, b kind.ObjectID) bool { return a.Random() == b.Random() })
}

func TestZeroIsNeverDrawn(t *testing.T) {
	g := must(kind.NewGenerator[kind.Custom[token]](kind.WithEntropy(repeat(0))))
	if got := next(t, g); got == (kind.Custom[token]{}) {
		t.Error("the zero ID was generated")
	}
}

func TestOptionsAreChecked(t *testing.T) {
	errOf := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"WithClock":                errOf(kind.NewGenerator[kind.ULID](kind.WithClock(nil))),
		"WithEntropy":              errOf(kind.NewGenerator[kind.ULID](kind.WithEntropy(nil))),
		"WithMaxWait":              errOf(kind.NewGenerator[kind.ULID](kind.WithMaxWait(-1))),
		"WithOrder: 9":             errOf(kind.NewGenerator[kind.ULID](kind.WithOrder(9))),
		"WithOrder does not apply": errOf(kind.NewGenerator[kind.UUIDv4](kind.WithOrder(kind.Increment))),
		"WithNode does not apply":  errOf(kind.NewGenerator[kind.ULID](kind.WithNode([6]byte{}))),
		"1024 is outside":          errOf(kind.NewWorkerGenerator[twitter](1024)),
		"-1 is outside":            errOf(kind.NewWorkerGenerator[twitter](-1)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
