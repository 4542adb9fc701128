package peers

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	gofrs "github.com/gofrs/uuid/v5"
	google "github.com/google/uuid"
	"github.com/oklog/ulid/v2"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
)

type (
	thing struct{}

	uuidv1 = idtype.ID[thing, kind.UUIDv1, idtype.AsUUID]
	uuidv6 = idtype.ID[thing, kind.UUIDv6, idtype.AsUUID]
)

func sameParse(t *testing.T, text string) {
	t.Helper()
	u, err := idtype.Parse[idtype.UUIDv4[thing]](text)
	g, googleErr := google.Parse(text)
	// google/uuid does not look at the first and last of 38 characters.
	unbraced := len(text) == 38 && (text[0] != '{' || text[37] != '}')
	if (err == nil) != (googleErr == nil && !unbraced) || err == nil && u.Raw() != kind.UUIDv4(g) {
		t.Fatalf("%q: %v, %v; google/uuid: %v, %v", text, u, err, g, googleErr)
	}
	// gofrs/uuid wants the URN in lower case, and also reads braces and URNs without hyphens.
	if f, gofrsErr := gofrs.FromString(strings.ToLower(text)); err == nil && (gofrsErr != nil || u.Raw() != kind.UUIDv4(f)) {
		t.Fatalf("%q: %v; gofrs/uuid: %v, %v", text, u, f, gofrsErr)
	}

	l, err := idtype.Parse[idtype.ULID[thing]](text)
	if o, oklogErr := ulid.ParseStrict(text); (err == nil) != (oklogErr == nil) || err == nil && l.Raw() != kind.ULID(o) {
		t.Fatalf("%q: %v, %v; oklog/ulid: %v, %v", text, l, err, o, oklogErr)
	}

	o, err := idtype.Parse[idtype.ObjectID[thing]](text)
	if m, mongoErr := bson.ObjectIDFromHex(text); (err == nil) != (mongoErr == nil) || err == nil && o.Raw() != kind.ObjectID(m) {
		t.Fatalf("%q: %v, %v; MongoDB: %v, %v", text, o, err, m, mongoErr)
	}
}

var spellings = []string{
	"017f22e2-79b0-7cc3-98c4-dc0c0c07398f", "{017F22E2-79B0-7CC3-98C4-DC0C0C07398F}", "urn:uuid:017f22e2-79b0-7cc3-98c4-dc0c0c07398f",
	"017f22e279b07cc398c4dc0c0c07398f", "01FZG96YPZK4SANAG1ZM5T2K9Z", "7zzzzzzzzzzzzzzzzzzzzzzzzz", "507f1f77bcf86cd799439011",
}

func TestParsersAgreeOnEveryByte(t *testing.T) {
	for _, text := range spellings {
		for at := range len(text) {
			for c := range 256 {
				sameParse(t, text[:at]+string([]byte{byte(c)})+text[at+1:])
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range spellings {
		f.Add(text)
	}
	f.Fuzz(sameParse)
}

func same[T comparable](t *testing.T, what string, ours, theirs T) {
	t.Helper()
	if ours != theirs {
		t.Fatalf("%s: ours is %v, theirs %v", what, ours, theirs)
	}
}

func instant[K kind.Kind[K]](k K) time.Time {
	at, _ := k.Time()
	return at
}

func TestTextTimeAndOrderAgree(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var b, last [16]byte
	for range 10_000 {
		_, _ = random.Read(b[:])
		same(t, "UUID text", kind.UUIDv4(b).String(), google.UUID(b).String())
		same(t, "ULID text", kind.ULID(b).String(), ulid.ULID(b).String())
		same(t, "ULID time", instant(kind.ULID(b)), ulid.ULID(b).Timestamp().UTC())
		same(t, "order", idtype.ULID[thing]{b}.Compare(idtype.ULID[thing]{last}), bytes.Compare(b[:], last[:]))
		same(t, "ObjectID text", kind.ObjectID(b[:12]).String(), bson.ObjectID(b[:12]).Hex())
		same(t, "ObjectID time", instant(kind.ObjectID(b[:12])), bson.ObjectID(b[:12]).Timestamp().UTC())
		same(t, "version 3", kind.NewUUIDv3(last, string(b[:])), kind.UUIDv3(google.NewMD5(last, b[:])))
		same(t, "version 5", kind.NewUUIDv5(last, string(b[:])), kind.UUIDv5(gofrs.NewV5(last, string(b[:]))))
		last = b
	}
	same(t, "namespaces", [...][16]byte{kind.NamespaceDNS(), kind.NamespaceURL(), kind.NamespaceOID(), kind.NamespaceX500()},
		[...][16]byte{google.NameSpaceDNS, google.NameSpaceURL, google.NameSpaceOID, google.NameSpaceX500})
}

// Each side reads the time in the other's UUIDs as the other does. Version 6 is
// left to gofrs/uuid, since google/uuid 1.6.0 lays it out unlike RFC 9562.
func TestGeneratedUUIDsAgree(t *testing.T) {
	for range 1000 {
		for _, u := range []google.UUID{
			google.UUID(idtype.New[uuidv1]().Raw()), google.UUID(gofrs.Must(gofrs.NewV1())),
			google.UUID(idtype.New[idtype.UUIDv7[thing]]().Raw()), google.Must(google.NewV7()), google.UUID(gofrs.Must(gofrs.NewV7())),
		} {
			same(t, "time", instant(kind.UUIDv7(u)), time.Unix(u.Time().UnixTime()).UTC())
			same(t, "version", kind.UUIDv7(u).Version(), int(u.Version()))
			same(t, "variant", google.RFC4122, u.Variant())
		}
		for _, u := range []gofrs.UUID{gofrs.UUID(idtype.New[uuidv6]().Raw()), gofrs.Must(gofrs.NewV6())} {
			stamp, err := gofrs.TimestampFromV6(u)
			same(t, "error", err, nil)
			at, _ := stamp.Time()
			same(t, "version 6 time", instant(kind.UUIDv6(u)), at.UTC())
		}
		v4 := google.UUID(idtype.New[idtype.UUIDv4[thing]]().Raw())
		same(t, "version 4", true, v4.Version() == 4 && v4.Variant() == google.RFC4122)
	}
}
