package kind_test

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/pkid-go/pkid/idtype/kind"
)

func TestKnownULIDs(t *testing.T) {
	u := parse[kind.ULID](t, "01FZG96YPZK4SANAG1ZM5T2K9Z")
	wantTime(t, u, time.Date(2022, 3, 31, 15, 23, 55, 999e6, time.UTC))
	if got := kind.UUIDv7(u).String(); got != "017fe093-7adf-9932-aaaa-01fd0ba14d3f" {
		t.Errorf("as a UUID: %s", got)
	}
	if _, ok := kind.UUIDv7(u).Time(); ok || kind.UUIDv7(u).Version() != 0 {
		t.Error("a ULID with version digit 9 passes for a UUID with a time")
	}

	u = parse[kind.ULID](t, "01arz3ndektsv4rrffq69g5fav")
	wantTime(t, u, time.UnixMilli(1469922850259))
	if got := hex.EncodeToString(u[:]); got != "01563e3ab5d3d6764c61efb99302bd5b" || u.String() != "01ARZ3NDEKTSV4RRFFQ69G5FAV" {
		t.Errorf("bytes %s, text %s", got, u)
	}

	wantTime(t, parse[kind.ULID](t, "7ZZZZZZZZZZZZZZZZZZZZZZZZZ"), time.Date(10889, 8, 2, 5, 31, 50, 655e6, time.UTC))
	if err := u.UnmarshalText([]byte("80000000000000000000000000")); !errors.Is(err, kind.ErrOverflow) {
		t.Errorf("above 128 bits: %v", err)
	}
}

// The values are the examples of RFC 9562.
func TestKnownUUIDs(t *testing.T) {
	instant := time.UnixMilli(1645557742000)
	v1 := parse[kind.UUIDv1](t, "c232ab00-9414-11ec-b3c8-9f6bdeced846")
	v6 := parse[kind.UUIDv6](t, "1ec9414c-232a-6b00-b3c8-9f6bdeced846")
	v7 := parse[kind.UUIDv7](t, "017f22e2-79b0-7cc3-98c4-dc0c0c07398f")
	wantTime(t, v1, instant)
	wantTime(t, v6, instant)
	wantTime(t, v7, instant)
	wantTime(t, kind.ULID(v7), instant)
	wantTime(t, kind.UUIDv4(v1), instant)
	if node := [6]byte{0x9f, 0x6b, 0xde, 0xce, 0xd8, 0x46}; v1.Node() != node || v6.Node() != node || v1.ClockSequence() != 0x33c8 || v6.ClockSequence() != 0x33c8 {
		t.Errorf("node %x, clock sequence %x", v1.Node(), v1.ClockSequence())
	}
	if got, ok := v1.V6(); !ok || got != v6 {
		t.Errorf("V6 = %v, %v", got, ok)
	}
	if got, ok := v6.V1(); !ok || got != v1 {
		t.Errorf("V1 = %v, %v", got, ok)
	}
	if got, ok := kind.UUIDv1(v7).V6(); ok {
		t.Errorf("version 7 was converted to %v", got)
	}

	dns := kind.NamespaceDNS()
	sum := sha256.Sum256(append(dns[:], "www.example.com"...))
	for want, got := range map[string][16]byte{
		"5df41881-3aed-3515-88a7-2f4a814cf09e": kind.NewUUIDv3(dns, "www.example.com"),
		"2ed6657d-e927-568b-95e1-2665a8aea6a2": kind.NewUUIDv5(dns, "www.example.com"),
		"5c146b14-3c52-8afd-938a-375d0df1fbf6": kind.NewUUIDv8([16]byte(sum[:16])),
	} {
		u := kind.UUIDv7(got)
		if _, dated := u.Time(); u.String() != want || u.Version() != int(want[14]-'0') || dated {
			t.Errorf("got %v (version %d, has a time: %v), want %s", u, u.Version(), dated, want)
		}
	}
}

func TestVersionNeedsTheVariant(t *testing.T) {
	for _, text := range []string{
		"00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff",
		"017f22e2-79b0-7cc3-18c4-dc0c0c07398f", "017f22e2-79b0-7cc3-c8c4-dc0c0c07398f",
	} {
		u := parse[kind.UUIDv7](t, text)
		if _, dated := u.Time(); dated || u.Version() != 0 {
			t.Errorf("%s: version %d, has a time: %v", text, u.Version(), dated)
		}
	}
}

func TestKnownObjectIDs(t *testing.T) {
	o := parse[kind.ObjectID](t, "7FFFFFFF0102030405060708")
	wantTime(t, o, time.Date(2038, 1, 19, 3, 14, 7, 0, time.UTC))
	wantTime(t, parse[kind.ObjectID](t, "800000000000000000000000"), time.Date(2038, 1, 19, 3, 14, 8, 0, time.UTC))
	wantTime(t, parse[kind.ObjectID](t, "ffffffff0000000000000000"), time.Date(2106, 2, 7, 6, 28, 15, 0, time.UTC))
	if o.Random() != [5]byte{1, 2, 3, 4, 5} || o.Machine() != [3]byte{1, 2, 3} || o.Process() != 0x0405 || o.Counter() != 0x060708 {
		t.Errorf("parts of %v: %x %x %x %x", o, o.Random(), o.Machine(), o.Process(), o.Counter())
	}
}

func TestKnownSnowflakes(t *testing.T) {
	d := parse[kind.Snowflake[kind.Discord]](t, "175928847299117063")
	wantTime(t, d, time.UnixMilli(1462015105796))
	worker, _ := d.Field("worker")
	process, ok := d.Field("process")
	if worker != 1 || process != 0 || !ok || d.Sequence() != 7 || d.Worker() != 32 {
		t.Errorf("worker %d, process %d, sequence %d, number %d", worker, process, d.Sequence(), d.Worker())
	}
	if _, ok := d.Field("shard"); ok {
		t.Error("Discord has a shard")
	}

	wantTime(t, kind.Snowflake[kind.Twitter](math.MaxInt64), time.Date(2080, 7, 10, 17, 30, 30, 208e6, time.UTC))

	i := kind.Snowflake[kind.Instagram](1387263000<<23 | 1341<<10 | 905)
	wantTime(t, i, time.UnixMilli(1314220021721+1387263000))
	s := kind.Snowflake[kind.Sonyflake](100<<24 | 9<<16 | 513)
	wantTime(t, s, time.Date(2014, 9, 1, 0, 0, 1, 0, time.UTC))
	wantTime(t, kind.Snowflake[kind.SonyflakeV2](s), time.Date(2025, 1, 1, 0, 0, 1, 0, time.UTC))
	if i.Worker() != 1341 || i.Sequence() != 905 || s.Worker() != 513 || s.Sequence() != 9 {
		t.Errorf("Instagram %d/%d, Sonyflake %d/%d", i.Worker(), i.Sequence(), s.Worker(), s.Sequence())
	}
}

func TestScanTellsStoragesApart(t *testing.T) {
	want := parse[kind.ULID](t, "01FZG96YPZK4SANAG1ZM5T2K9Z")
	asUUID := kind.UUIDv7(want).String()
	for _, src := range []any{want[:], want.String(), []byte(want.String()), asUUID, []byte(asUUID), "usr_" + want.String(), want.String() + "   "} {
		var got kind.ULID
		if err := got.Scan(src); err != nil || got != want {
			t.Errorf("Scan(%q) = %v, %v", src, got, err)
		}
	}
	for _, src := range []any{nil, int64(1), 1.5, "", want[:15], "0!!!!!!!!!!!!!!!!!!!!!!!!!"} {
		got := want
		if err := got.Scan(src); err == nil || got != want {
			t.Errorf("Scan(%v) = %v, %v", src, got, err)
		}
	}
	for _, src := range []any{int64(12345678), uint64(12345678), "12345678", []byte("12345678"), []byte{0, 0, 0, 0, 0, 0xbc, 0x61, 0x4e}} {
		var got kind.Int64
		if err := got.Scan(src); err != nil || got != 12345678 {
			t.Errorf("Scan(%q) = %v, %v", src, got, err)
		}
	}
}
