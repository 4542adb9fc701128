package lease

import "github.com/pkid-go/pkid/internal/issuer"

// SchemaSQL returns the statements that create the tables, for a migration tool.
func SchemaSQL() string { return issuer.SchemaSQL }

// DropSQL returns the statements that undo [SchemaSQL].
func DropSQL() string { return issuer.DropSQL }
