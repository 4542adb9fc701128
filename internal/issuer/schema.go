package issuer

import _ "embed" // for schema.sql

// Version is the format of the tables that this release reads and writes.
const Version = 1

// SchemaSQL creates the tables.
//
//go:embed schema.sql
var SchemaSQL string

// DropSQL drops them.
const DropSQL = `DROP TABLE IF EXISTS pkid_lease_workers;
DROP TABLE IF EXISTS pkid_lease_namespaces;
DROP TABLE IF EXISTS pkid_lease_format;
`
