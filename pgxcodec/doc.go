// Package pgxcodec teaches pgx every key type of package idtype, in one line:
//
//	poolConfig.AfterConnect = pgxcodec.AfterConnect
//
// For database/sql, pass stdlib.OptionAfterConnect(pgxcodec.AfterConnect) to
// stdlib.OpenDB, and for a single connection call Register(conn.TypeMap()).
//
// Keys then travel in binary or text without allocating, a slice of them works
// with "= ANY($1)" in every query mode, and other Go types are encoded as before.
//
// # Columns that do not fit
//
// Where pgx knows the type of a parameter or result, a key of another storage is
// refused with an error that matches idtype.ErrStorage and names the storage to
// choose. pgx does not know a parameter's type in the exec and simple_protocol
// modes, an extension's type such as citext, or the base type of a domain that was
// not loaded with Conn.LoadTypes. There, check the schema at start-up with package
// migrations.
package pgxcodec
