package speed

import (
	"testing"

	google "github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/pgxcodec"
)

const uuidOID, binaryFormat = pgtype.UUIDOID, pgtype.BinaryFormatCode

// registered returns pkid's type map. The peers get an untouched one.
func registered() *pgtype.Map {
	m := pgtype.NewMap()
	pgxcodec.Register(m)
	return m
}

// BenchmarkEncode times Map.Encode, which pgx calls for each argument and each
// value of a CopyFrom.
func BenchmarkEncode(b *testing.B) {
	raw := google.New()
	encode := func(m *pgtype.Map, value any) func(int) {
		buf := make([]byte, 0, 64)
		return func(n int) {
			for range n {
				if out, err := m.Encode(uuidOID, binaryFormat, value, buf); err != nil || len(out) != len(raw) {
					b.Fatal(out, err)
				}
			}
		}
	}
	raceBy(b, wallClock(), roundSize/4, encode(registered(), idtype.UUIDv4[plain]{[16]byte(raw)}),
		contender{"google", encode(pgtype.NewMap(), raw)},
		contender{"pgtype", encode(pgtype.NewMap(), pgtype.UUID{Bytes: raw, Valid: true})})
}

// BenchmarkScan times a plan that is made once, as Rows.Scan does for all rows of
// a result, and one that is made for each value, as for QueryRow.
func BenchmarkScan(b *testing.B) {
	raw := google.New()
	rows := func(m *pgtype.Map, target any) func(int) {
		plan := m.PlanScan(uuidOID, binaryFormat, target)
		return func(n int) {
			for range n {
				if err := plan.Scan(raw[:], target); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
	oneRow := func(m *pgtype.Map, target any) func(int) {
		return func(n int) {
			for range n {
				if err := m.Scan(uuidOID, binaryFormat, raw[:], target); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
	for _, c := range []struct {
		name string
		scan func(*pgtype.Map, any) func(int)
	}{{"Rows", rows}, {"OneRow", oneRow}} {
		b.Run(c.name, func(b *testing.B) {
			race(b, c.scan(registered(), new(idtype.UUIDv4[plain])),
				contender{"google", c.scan(pgtype.NewMap(), new(google.UUID))},
				contender{"pgtype", c.scan(pgtype.NewMap(), new(pgtype.UUID))})
		})
	}
}
