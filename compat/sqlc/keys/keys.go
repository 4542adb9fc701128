// Package keys declares the key types that sqlc.yaml names. It stands apart
// because the generated package imports it.
package keys

import "github.com/pkid-go/pkid/idtype"

type (
	author struct{}
	book   struct{}
)

func (author) IDPrefix() string { return "aut" }

type (
	// AuthorID is a uuid column.
	AuthorID = idtype.ULID[author]
	// BookID is a bytea column.
	BookID = idtype.ObjectID[book]
)
