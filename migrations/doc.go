// Package migrations writes the DDL for ID columns, and checks at start-up that a
// database's columns fit the program's ID types.
//
// # Templates
//
// [CreateTable], [AddReference], [LeaseTables], [Functions] and [TimeFunctions] each
// return a [Migration]. Run its statements, or save it for goose, golang-migrate or
// any tool that reads SQL:
//
//	m, err := migrations.CreateTable[UserID](migrations.Postgres, "users")
//	paths, err := m.Write("db/migrations", migrations.Goose)
//
// Every ID column gets a CHECK that admits only what the Go type writes. That
// matters most in pgx's exec and simple_protocol modes, in which the driver cannot
// see a column's type. The command "pkid template" prints the same SQL.
//
// # Schema check
//
// [Check], for pgx, and [CheckSQL], for database/sql, read the catalog and report
// every column that does not fit:
//
//	err := migrations.Check(ctx, pool,
//		migrations.Column[UserID]("users", "id"),
//		migrations.Column[*UserID]("users", "manager_id"))
//
// # Names
//
// A table is "name" or "schema.name". Letter case is kept, and every name is
// quoted. Put a part that holds a dot in double quotes. A column's name is taken
// as it is.
//
// To change the key of a table that is in use, see package rekey.
package migrations
