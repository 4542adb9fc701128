package kind_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/pkid-go/pkid/idtype/kind"
)

type shortOfABit struct{}

func (*shortOfABit) Layout() kind.Layout {
	l := kind.Twitter{}.Layout()
	l.Fields[0].Bits--
	return l
}

func TestRefusedLayoutFailsEverywhere(t *testing.T) {
	var k kind.Snowflake[*shortOfABit]
	_, generating := kind.NewWorkerGenerator[kind.Snowflake[*shortOfABit]](1)
	_, marshalling := k.MarshalText()
	for _, err := range []error{kind.Describe[kind.Snowflake[*shortOfABit]]().Err(), generating, marshalling, k.UnmarshalText([]byte("1")), k.Scan(int64(1))} {
		if err == nil || !strings.Contains(err.Error(), "shortOfABit: its fields add up to 62 bits, want 63") {
			t.Errorf("got %v", err)
		}
	}
	if _, err := kind.NewGenerator[kind.Custom[sharded]](); err == nil || !strings.Contains(err.Error(), "kind.WideSnowflake") {
		t.Errorf("a worker field without a number: %v", err)
	}
}

func TestCustomTextSortsAsItsBytes(t *testing.T) {
	g := must(kind.NewGenerator[kind.Custom[key100]](kind.WithOrder(kind.Unordered), kind.WithEntropy(seeded(1)), kind.WithClock((&fakeClock{now: noon}).Now)))
	for range 1000 {
		a, b := next(t, g), next(t, g)
		wantTime(t, a, noon)
		if len(a.String()) != 20 || strings.Compare(a.String(), b.String()) != bytes.Compare(a[:], b[:]) {
			t.Fatalf("%v and %v sort unlike %x and %x", a, b, a[:], b[:])
		}
	}
	if f := kind.Describe[kind.Custom[key100]](); f.TextLen() != 20 || f.Name() != "custom" || f.Err() != nil {
		t.Errorf("described as %d, %q, %v", f.TextLen(), f.Name(), f.Err())
	}
}

func TestCustomAsUUIDv8(t *testing.T) {
	k := next(t, must(kind.NewGenerator[kind.Custom[asUUID]](kind.WithClock((&fakeClock{now: noon}).Now))))
	wantTime(t, k, noon)
	ticks, ok := k.Field("time")
	if u := parse[kind.UUIDv8](t, k.String()); u.Version() != 8 || !ok || int64(ticks) != noon.UnixMicro() {
		t.Errorf("%v has version %d and time %d", k, u.Version(), ticks)
	}
	if at, ok := parse[kind.Custom[asUUID]](t, "919108f7-52d1-4320-9bac-f847db4148a8").Time(); ok {
		t.Errorf("a version 4 UUID has the time %v", at)
	}
}

func TestValuesOutsideTheFormatAreNotMarshalled(t *testing.T) {
	if text, err := (kind.Custom[key100]{0: 1}).MarshalText(); !errors.Is(err, kind.ErrOverflow) {
		t.Errorf("got %s, %v", text, err)
	}
	if text := (kind.Custom[key100]{0: 1, 15: 1}).String(); new(kind.Custom[key100]).UnmarshalText([]byte(text)) == nil {
		t.Errorf("it prints as the valid ID %s", text)
	}
	if text, err := twitter(-1).MarshalText(); err == nil {
		t.Errorf("got %s", text)
	}
}
