// Package replacing_test has other ID libraries write rows, and checks that the
// declarations of docs/replacing.md read them, find them and write their like.
package replacing_test

import (
	"time"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
)

type Order struct{}

// User has the prefix that typeid-go's type had.
type User struct{}

func (User) IDPrefix() string { return "user" }

type (
	// google/uuid and gofrs/uuid
	UUID      = idtype.UUIDv7[Order]
	UUIDText  = idtype.ID[Order, kind.UUIDv7, idtype.AsText]
	UUIDBytes = idtype.ID[Order, kind.UUIDv7, idtype.AsBytes]

	// oklog/ulid
	ULIDBytes = idtype.ID[Order, kind.ULID, idtype.AsBytes]
	ULIDText  = idtype.ID[Order, kind.ULID, idtype.AsText]
	ULID      = idtype.ULID[Order]

	// bwmarrin/snowflake
	Snowflake     = idtype.Snowflake[Order]
	SnowflakeText = idtype.ID[Order, kind.Snowflake[kind.Twitter], idtype.AsText]

	// typeid-go
	TypeIDText = idtype.ID[User, kind.TypeID, idtype.AsPrefixedText]
	TypeID     = idtype.TypeID[User]
)

type OurEpoch struct{}

func (OurEpoch) Layout() kind.Layout {
	layout := kind.Twitter{}.Layout()
	layout.Epoch = time.UnixMilli(1577836800000) // what snowflake.Epoch was set to
	return layout
}

type OurSnowflake = idtype.ID[Order, kind.Snowflake[OurEpoch], idtype.AsBigint]
