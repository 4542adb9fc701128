package idtype_test

import (
	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
)

type (
	plain     struct{}
	user      struct{}
	byPointer struct{ _ int }
	embedding struct{ *User }
	short     struct{}
	narrow    struct{}
	wide      struct{}
)

func (user) IDPrefix() string       { return "usr" }
func (*byPointer) IDPrefix() string { return "by_ptr" }

func (short) Layout() kind.Layout {
	return kind.Layout{Fields: []kind.Field{{Role: kind.Time, Bits: 48}, {Role: kind.Random, Bits: 52}}}
}

func (narrow) Layout() kind.Layout {
	return kind.Layout{Fields: []kind.Field{{Role: kind.Time, Bits: 43}, {Role: kind.Random, Bits: 20}}}
}

func (wide) Layout() kind.Layout {
	return kind.Layout{UUID: true, Fields: []kind.Field{{Role: kind.Time, Bits: 50}, {Role: kind.Worker, Bits: 16}, {Role: kind.Sequence, Bits: 56}}}
}

type (
	plainID = idtype.ULID[plain]
	userID  = idtype.ULID[user]
)

const (
	ulidText = "01FZG96YPZK4SANAG1ZM5T2K9Z"
	uuidText = "017fe093-7adf-9932-aaaa-01fd0ba14d3f" // the same bits
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
