package idtype_test

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
)

func TestJSONDocument(t *testing.T) {
	type document struct {
		ID, Unset userID
		Omitted   userID `json:",omitzero"`
		Nil       *userID
		Big       idtype.Snowflake[plain]
		Serial    idtype.Serial[plain]
		ByID      map[userID]int
		BySerial  map[idtype.Serial[plain]]int
	}
	id := idtype.MustParse[userID]("usr_" + ulidText)
	in := document{ID: id, Big: idtype.Snowflake[plain]{1<<53 + 1}, Serial: 7, ByID: map[userID]int{id: 1, {}: 0}, BySerial: map[idtype.Serial[plain]]int{7: 2}}
	want := `{"ID":"usr_` + ulidText + `","Unset":null,"Nil":null,"Big":"9007199254740993","Serial":7,` +
		`"ByID":{"usr_00000000000000000000000000":0,"usr_` + ulidText + `":1},"BySerial":{"7":2}}`
	if got := string(must(json.Marshal(in))); got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
	out := document{Unset: id} // null must not leave the old value
	if err := json.Unmarshal([]byte(want), &out); err != nil || !reflect.DeepEqual(in, out) {
		t.Errorf("read back as %+v, %v", out, err)
	}

	var buffer bytes.Buffer
	out = document{}
	if err := errors.Join(gob.NewEncoder(&buffer).Encode(in), gob.NewDecoder(&buffer).Decode(&out)); err != nil || !reflect.DeepEqual(in, out) {
		t.Errorf("through gob: %+v, %v", out, err)
	}
}

func TestJSONIntegersAreExact(t *testing.T) {
	var id idtype.Snowflake[plain]
	if err := json.Unmarshal([]byte("9007199254740993"), &id); err != nil || id.Raw() != 1<<53+1 {
		t.Fatalf("got %v, %v", id, err)
	}
	for _, bad := range []string{"1.0", "1e3", "-1", `""`, "true", "[1]", "{}", "9223372036854775808"} {
		if err := json.Unmarshal([]byte(bad), &id); !errors.Is(err, idtype.ErrInvalid) || id.Raw() != 1<<53+1 {
			t.Errorf("%s: got %v, %v", bad, id, err)
		}
	}
	if err := json.Unmarshal([]byte("1"), new(idtype.Snowflake[user])); !errors.Is(err, idtype.ErrInvalid) {
		t.Errorf("a number in the place of a prefixed ID: %v", err)
	}
}

func TestFmtAndSlog(t *testing.T) {
	id, flake := idtype.MustParse[userID]("usr_"+ulidText), idtype.Snowflake[user]{255}
	got := fmt.Sprintf("%v %q %.6s %x|%v %d %5d %X|%v %d %x|%+v %v", id, id, id, id, flake, flake, flake, flake,
		idtype.Serial[user](3), idtype.Serial[user](3), idtype.Serial[user](26), struct{ ID *userID }{&id}, (*userID)(nil))
	want := strings.ReplaceAll(`ID "ID" usr_01 017fe0937adf9932aaaa01fd0ba14d3f|usr_255 255   255 FF|usr_3 3 1a|{id:ID} <nil>`, "ID", id.String())
	if got = strings.Replace(got, "{ID:", "{id:", 1); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	var text, asJSON bytes.Buffer
	slog.New(slog.NewMultiHandler(slog.NewTextHandler(&text, nil), slog.NewJSONHandler(&asJSON, nil))).Info("", "id", id, "flake", flake, "nil", (*userID)(nil))
	if !strings.HasSuffix(text.String(), "id=usr_"+ulidText+" flake=usr_255 nil=<nil>\n") ||
		!strings.HasSuffix(asJSON.String(), `"id":"usr_`+ulidText+`","flake":"usr_255","nil":null}`+"\n") {
		t.Errorf("logged %s%s", &text, &asJSON)
	}
}

func TestZeroIsNeverSent(t *testing.T) {
	for _, v := range []driver.Valuer{plainID{}, idtype.ObjectID[plain]{}, idtype.Snowflake[plain]{}, idtype.Serial[plain](0)} {
		if value, err := v.Value(); !errors.Is(err, idtype.ErrZero) || value == nil {
			t.Errorf("%T: got %v, %v", v, value, err)
		}
	}
	id := idtype.New[plainID]()
	if err := id.Scan("00000000-0000-0000-0000-000000000000"); err != nil || !id.IsZero() {
		t.Errorf("stored zeros read as %v, %v", id, err)
	}
	if got := idtype.MustParse[userID](userID{}.String()); !got.IsZero() {
		t.Errorf("the zero ID's text reads as %v", got)
	}
}

// GORM would take a nil beside the error for NULL, and Not(...).Delete for every row.
func TestBareKindsAreNeverSent(t *testing.T) {
	for _, v := range []driver.Valuer{
		kind.ULID{1}, kind.TypeID{1}, kind.ObjectID{1}, kind.Custom[short]{15: 1}, kind.WideSnowflake[wide]{1},
		kind.UUIDv1{1}, kind.UUIDv3{1}, kind.UUIDv4{1}, kind.UUIDv5{1}, kind.UUIDv6{1}, kind.UUIDv7{1}, kind.UUIDv8{1},
	} {
		if value, err := v.Value(); err == nil || value == nil {
			t.Errorf("%T: got %v, %v", v, value, err)
		}
	}
}

func TestValuesOutsideTheFormatAreNeverSent(t *testing.T) {
	negative := idtype.Snowflake[plain]{-5}
	_, storing := negative.Value()
	_, marshalling := json.Marshal(negative)
	_, tooWide := idtype.ID[plain, kind.Custom[short], idtype.AsBytes]{{0: 1}}.Value()
	for _, err := range []error{storing, marshalling, tooWide, negative.Scan(int64(-6)), negative.UnmarshalBinary(bytes.Repeat([]byte{0xff}, 8))} {
		if !errors.Is(err, idtype.ErrInvalid) {
			t.Errorf("got %v", err)
		}
	}
}

func TestScanRefusesNullAndOtherStorages(t *testing.T) {
	before := idtype.MustParse[plainID](ulidText)
	asUUID, asBytes := before, idtype.ID[plain, kind.ULID, idtype.AsBytes](before)
	var flake idtype.Snowflake[plain]
	var asText idtype.ID[user, kind.ULID, idtype.AsText]
	for _, c := range []struct {
		err, is error
		want    string
	}{
		{asUUID.Scan(nil), idtype.ErrNull, "pointer"},
		{asUUID.Scan(before[0][:]), idtype.ErrStorage, "choose idtype.AsBytes"},
		{asUUID.Scan(ulidText), idtype.ErrStorage, "choose idtype.AsText"},
		{asBytes.Scan(uuidText), idtype.ErrStorage, "choose idtype.AsUUID"},
		{asText.Scan("usr_" + ulidText), idtype.ErrStorage, "choose idtype.AsPrefixedText"},
		{asBytes.Scan([]byte("short")), idtype.ErrInvalid, "5 bytes, want 16"},
		{asUUID.Scan("{" + uuidText + "}"), idtype.ErrInvalid, uuidText + `"`}, // also a uuid[] of one element
		{asUUID.Scan(strings.ReplaceAll(uuidText, "-", "")), idtype.ErrInvalid, "a lookup would not find it"},
		{new(idtype.ID[user, kind.UUIDv4, idtype.AsPrefixedText]).Scan("usr_urn:uuid:" + uuidText), idtype.ErrInvalid, "usr_" + uuidText},
		{new(idtype.ID[user, kind.Int64, idtype.AsPrefixedText]).Scan("usr_007"), idtype.ErrInvalid, `stored as "usr_7"`},
		{new(idtype.ID[plain, kind.Int64, idtype.AsText]).Scan("007"), idtype.ErrStorage, "choose idtype.AsBigint"},
		{asUUID.Scan(int64(1)), idtype.ErrInvalid, "int64"},
		{flake.Scan(1e18), idtype.ErrInvalid, "float64"},
		{flake.Scan(uint64(1 << 63)), kind.ErrOverflow, "highest"},
	} {
		if !errors.Is(c.err, c.is) || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("got %v, want %v with %q", c.err, c.is, c.want)
		}
	}
	if asUUID != before || asBytes.Raw() != before.Raw() {
		t.Error("a failed Scan changed its destination")
	}
	null := sql.Null[plainID]{V: before, Valid: true}
	if err := null.Scan(nil); err != nil || null != (sql.Null[plainID]{}) {
		t.Errorf("sql.Null keeps %v, %v", null, err)
	}
}
