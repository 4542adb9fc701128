package pgxcodec_test

import (
	"database/sql"
	"fmt"
	"reflect"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
	"github.com/pkid-go/pkid/pgxcodec"
)

func noAllocations[I idtype.Key[I]](t *testing.T, oid uint32, id I) {
	t.Helper()
	m := pgtype.NewMap()
	pgxcodec.Register(m)
	var value, target any = id, &id
	buf := make([]byte, 0, 128)
	for _, format := range []int16{pgtype.TextFormatCode, pgtype.BinaryFormatCode} {
		got := testing.AllocsPerRun(100, func() {
			must(m.Encode(0, pgtype.TextFormatCode, value, buf))
			must(m.Encode(oid, format, target, buf[:0]))
		})
		got += testing.AllocsPerRun(100, func() {
			if err := m.Scan(oid, format, must(m.Encode(oid, format, value, buf)), target); err != nil {
				t.Fatal(err)
			}
		})
		if got != 0 {
			t.Errorf("%T in format %d allocates %v times", id, format, got)
		}
	}
}

func TestNoAllocations(t *testing.T) {
	id := idtype.New[inUUID]()
	noAllocations(t, pgtype.UUIDOID, id)
	noAllocations(t, pgtype.ByteaOID, inBytes(id))
	noAllocations(t, pgtype.TextOID, inText(id))
	noAllocations(t, pgtype.VarcharOID, idtype.ID[thing, kind.ULID, idtype.AsPrefixedText](id))
	noAllocations(t, pgtype.ByteaOID, idtype.New[idtype.ObjectID[thing]]())
	noAllocations(t, pgtype.ByteaOID, idtype.New[idtype.ID[thing, kind.Custom[short], idtype.AsBytes]]())
	noAllocations(t, pgtype.Int8OID, flake{175928847299117063})
	noAllocations(t, pgtype.Int4OID, serial(123456))
}

func TestPlanRefusesAnotherTypeAndNil(t *testing.T) {
	m := pgtype.NewMap()
	pgxcodec.Register(m)
	id, other := idtype.New[inUUID](), idtype.UUIDv4[thing]{}
	scan := m.PlanScan(pgtype.UUIDOID, pgtype.BinaryFormatCode, &id)
	for _, target := range []any{&other, id, (*inUUID)(nil), nil} {
		if err := scan.Scan(id[0][:], target); err == nil || !other.IsZero() {
			t.Errorf("scanned into a %T", target)
		}
	}
	if out, err := m.PlanEncode(pgtype.UUIDOID, pgtype.BinaryFormatCode, id).Encode(int64(1), nil); err == nil {
		t.Errorf("encoded an int64 as %x", out)
	}
}

func TestOtherTypesAreUndisturbed(t *testing.T) {
	before, after := pgtype.NewMap(), pgtype.NewMap()
	pgxcodec.Register(after)
	wrappers := len(after.TryWrapEncodePlanFuncs)
	if pgxcodec.Register(after); len(after.TryWrapEncodePlanFuncs) != wrappers {
		t.Error("registering twice wraps twice")
	}
	type named int64
	text := "017fe093-7adf-9932-aaaa-01fd0ba14d3f"
	values := []any{
		text, &text, []byte("x"), [16]byte{1}, int16(1), 70000, named(5), 1.5, pgtype.UUID{Valid: true}, pgtype.Text{}, [1]int64{1},
		sql.NullString{String: "1", Valid: true}, sql.Null[int64]{V: 1, Valid: true}, []string{text}, []int64{1}, [][16]byte{{1}}, struct{}{},
	}
	oids := []uint32{0, pgtype.UUIDOID, pgtype.ByteaOID, pgtype.TextOID, pgtype.BPCharOID, pgtype.Int2OID, pgtype.Int8OID, pgtype.Float8OID, pgtype.UUIDArrayOID, pgtype.Int8ArrayOID}
	trip := func(m *pgtype.Map, oid uint32, format int16, value any) string {
		encoded, err := m.Encode(oid, format, value, nil)
		if encoded == nil { // pgx tries its types for NULL in a random order
			return fmt.Sprint(err)
		}
		target, untyped := reflect.New(reflect.TypeOf(value)), new(any)
		typedErr, untypedErr := m.Scan(oid, format, encoded, target.Interface()), m.Scan(oid, format, encoded, untyped)
		return fmt.Sprint(encoded == nil, string(encoded), err, reflect.Indirect(target.Elem()), typedErr, *untyped, untypedErr)
	}
	for _, oid := range oids {
		for _, value := range values {
			for format := range int16(2) {
				if want, got := trip(before, oid, format, value), trip(after, oid, format, value); got != want {
					t.Errorf("%T, OID %d, format %d: got %s, want %s", value, oid, format, got, want)
				}
			}
		}
	}
}
