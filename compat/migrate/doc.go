// Package migrate tests the migration templates with the real goose and
// golang-migrate, and the templates and the schema check on MySQL, MariaDB and
// SQLite.
package migrate
