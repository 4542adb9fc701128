package libraries_test

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
)

type OrderID = idtype.ObjectID[Order]

type Order struct {
	ID       OrderID   `bson:"_id,omitempty"`
	ParentID *OrderID  `bson:"parent_id"`
	Related  []OrderID `bson:"related"`
}

func TestObjectIDsConvert(t *testing.T) {
	t.Parallel()
	original := bson.NewObjectID()

	id := OrderID{kind.ObjectID(original)}
	back := bson.ObjectID(id.Raw())

	if at, ok := id.Time(); back != original || id.String() != original.Hex() || !ok || !at.Equal(original.Timestamp()) {
		t.Errorf("%v of %v became %v of %v, and then %v", original, original.Timestamp(), id, at, back)
	}
	ours := idtype.New[OrderID]()
	theirs, err := bson.ObjectIDFromHex(ours.String())
	if at, _ := ours.Time(); err != nil || theirs != bson.ObjectID(ours.Raw()) || !at.Equal(theirs.Timestamp()) {
		t.Errorf("the driver reads %v of %v as %v of %v, %v", ours, at, theirs, theirs.Timestamp(), err)
	}
}

// sameBSON checks that ours is encoded as native is, and is read back from that.
func sameBSON[T any](t *testing.T, ours T, native any) {
	t.Helper()
	got, err := bson.Marshal(bson.M{"v": ours})
	must(t, err)
	want, err := bson.Marshal(bson.M{"v": native})
	must(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("%T is encoded as %v, want %v", ours, bson.Raw(got), bson.Raw(want))
	}
	var back struct{ V T }
	if err := bson.Unmarshal(want, &back); err != nil || !reflect.DeepEqual(back.V, ours) {
		t.Errorf("%v is read as %v, %v; want %v", bson.Raw(want), back.V, err, ours)
	}
}

// Left to the driver, an ID would be an array with one element, and a filter on it
// would match nothing.
func TestAnObjectIDIsOneInBSON(t *testing.T) {
	t.Parallel()
	native := bson.NewObjectID()
	id := OrderID{kind.ObjectID(native)}
	sameBSON(t, id, native)
	sameBSON(t, idtype.ID[Order, kind.ObjectID, idtype.AsText]{id.Raw()}, native)
	sameBSON(t, idtype.OrZero[OrderID]{}, bson.NilObjectID)
	sameBSON(t, Order{ID: id, ParentID: &id, Related: []OrderID{id}},
		bson.D{{Key: "_id", Value: native}, {Key: "parent_id", Value: native}, {Key: "related", Value: bson.A{native}}})
	sameBSON(t, Order{}, bson.D{{Key: "parent_id"}, {Key: "related"}})
}

func TestOtherKindsFollowTheirStorageInBSON(t *testing.T) {
	t.Parallel()
	id := idtype.New[UserID]()
	raw := id.Raw()
	sameBSON(t, id, bson.Binary{Subtype: bson.TypeBinaryUUID, Data: raw[:]})
	sameBSON(t, idtype.ID[User, kind.ULID, idtype.AsBytes]{raw}, raw[:])
	sameBSON(t, TextID{raw}, id.String())
	sameBSON(t, idtype.Snowflake[User]{1<<62 + 1}, int64(1<<62+1))

	var small idtype.ID[User, kind.Int64, idtype.AsBigint]
	bsonType, data, err := bson.MarshalValue(int32(7))
	must(t, err)
	if err := bson.UnmarshalValue(bsonType, data, &small); err != nil || small.Raw() != 7 {
		t.Errorf("a 32-bit 7 is read as %v, %v", small, err)
	}
	bsonType, data, err = bson.MarshalValue(bson.Binary{Subtype: bson.TypeBinaryUUIDOld, Data: raw[:]})
	must(t, err)
	if err := bson.UnmarshalValue(bsonType, data, &id); !errors.Is(err, idtype.ErrInvalid) {
		t.Errorf("a legacy UUID, whose byte order is unknown: got error %v, want idtype.ErrInvalid", err)
	}
}

// Left to the driver, a zero Serial would be written as 0, and null read as 0.
func TestASerialInBSON(t *testing.T) {
	t.Parallel()
	type ID = idtype.Serial[Order]
	sameBSON(t, ID(7), int64(7))
	sameBSON(t, ID(-7), int64(-7))
	sameBSON(t, (*ID)(nil), nil)
	sameBSON(t, struct {
		ID ID `bson:"_id,omitempty"`
	}{}, bson.D{})
	if _, err := bson.Marshal(bson.M{"_id": ID(0)}); !errors.Is(err, idtype.ErrZero) {
		t.Errorf("a zero Serial: got error %v, want idtype.ErrZero", err)
	}
	for value, want := range map[any]error{int32(7): nil, nil: idtype.ErrNull, "7": idtype.ErrInvalid, 7.0: idtype.ErrInvalid} {
		document, err := bson.Marshal(bson.M{"id": value})
		must(t, err)
		row := struct{ ID ID }{7}
		if err := bson.Unmarshal(document, &row); !errors.Is(err, want) || row.ID != 7 {
			t.Errorf("%v: read %v with error %v, want %v", bson.Raw(document), row.ID, err, want)
		}
	}
}

func TestBSONRefusals(t *testing.T) {
	t.Parallel()
	if _, err := bson.Marshal(bson.M{"_id": OrderID{}}); !errors.Is(err, idtype.ErrZero) {
		t.Errorf("a zero ID: got error %v, want idtype.ErrZero", err)
	}
	kept := idtype.New[OrderID]()
	for _, c := range []struct {
		value any
		want  error
	}{
		{nil, idtype.ErrNull},
		{bson.NewObjectID().Hex(), idtype.ErrInvalid}, // a filter on it would send an ObjectID, and miss
		{make([]byte, 12), idtype.ErrInvalid},
		{1.5, idtype.ErrInvalid},
	} {
		document, err := bson.Marshal(bson.M{"_id": c.value})
		must(t, err)
		order := Order{ID: kept}
		if err := bson.Unmarshal(document, &order); !errors.Is(err, c.want) || order.ID != kept {
			t.Errorf("%v: read %v with error %v, want %q", bson.Raw(document), order.ID, err, c.want)
		}
	}
}
