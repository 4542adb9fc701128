// Package retry tests pkid's package of that name with lib/pq, MySQL, MariaDB,
// SQLite and PgBouncer.
package retry
