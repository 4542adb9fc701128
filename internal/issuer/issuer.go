// Package issuer is the database's side of package lease: the tables, and the
// statements that grant worker numbers, ranges of time and blocks of integers.
//
// Every grant is one statement outside any transaction. So it passes through a
// pooler in transaction mode, and a client that freezes holds no lock.
package issuer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// Issuer is a database whose tables were found.
type Issuer struct {
	db *sql.DB

	// schema is quoted. Naming it in each statement keeps a connection with another
	// search_path from granting out of other tables.
	schema string
}

// Open finds the tables on the search path, and checks their version.
func Open(ctx context.Context, db *sql.DB) (*Issuer, error) {
	if db == nil {
		return nil, errors.New("lease: the *sql.DB is nil")
	}
	const find = `
		SELECT relnamespace::regnamespace::text,
			to_regclass(relnamespace::regnamespace::text || '.pkid_lease_namespaces') IS NOT NULL AND
			to_regclass(relnamespace::regnamespace::text || '.pkid_lease_workers') IS NOT NULL
		FROM pg_catalog.pg_class WHERE oid = to_regclass('pkid_lease_format')`
	type tables struct {
		schema   string
		complete bool
	}
	found, err := query(ctx, db, find, func(t *tables) []any { return []any{&t.schema, &t.complete} })
	if err != nil {
		return nil, explain("looking for the tables", err)
	}
	if len(found) == 0 {
		return nil, errMissing
	}
	i := &Issuer{db: db, schema: found[0].schema}
	if err := i.checkVersion(ctx); err != nil {
		return nil, err
	}
	if !found[0].complete {
		return nil, fmt.Errorf("lease: schema %s has pkid_lease_format, but has lost pkid_lease_namespaces or pkid_lease_workers, "+
			"and with it the record of what was handed out: run lease.SchemaSQL, and then take the steps for a restored database", i.schema)
	}
	return i, nil
}

func (i *Issuer) checkVersion(ctx context.Context) error {
	versions, err := query(ctx, i.db, i.qualify(`SELECT version FROM @format`), func(v *int) []any { return []any{v} })
	switch {
	case err != nil:
		return explain("reading the tables' version", err)
	case len(versions) == 0:
		return fmt.Errorf("lease: %w: pkid_lease_format is empty; call lease.Install", ErrNotInstalled)
	case versions[0] != Version:
		return fmt.Errorf("lease: %w: they have version %d, and this release knows version %d; upgrade pkid", ErrVersion, versions[0], Version)
	}
	return nil
}

// qualify writes out the tables' names in a statement.
func (i *Issuer) qualify(statement string) string {
	return strings.ReplaceAll(statement, "@", i.schema+".pkid_lease_")
}

// Namespace is a set of generators whose IDs never repeat.
type Namespace struct {
	issuer       *Issuer
	name, layout string
}

// Namespace returns the namespace of that name, which is created with the layout
// if it is new.
func (i *Issuer) Namespace(ctx context.Context, name, layout string) (*Namespace, error) {
	n := &Namespace{issuer: i, name: name, layout: layout}
	return n, n.register(ctx)
}

// register makes sure that the namespace exists, with its layout.
func (n *Namespace) register(ctx context.Context) error {
	const (
		read   = `SELECT layout FROM @namespaces WHERE name = $1`
		create = `INSERT INTO @namespaces (name, layout) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING layout`
	)
	i, layout := n.issuer, func(s *string) []any { return []any{s} }
	for {
		stored, err := query(ctx, i.db, i.qualify(read), layout, n.name)
		if err == nil && len(stored) == 0 {
			stored, err = query(ctx, i.db, i.qualify(create), layout, n.name, n.layout)
		}
		switch {
		case err != nil:
			return explain(fmt.Sprintf("opening namespace %q", n.name), err)
		case len(stored) == 0:
			continue // another process has just created it
		case stored[0] != n.layout:
			return fmt.Errorf("lease: %w: %q holds %q, and this generator makes %q; use that layout, or choose another namespace with lease.WithNamespace",
				ErrLayout, n.name, stored[0], n.layout)
		}
		return nil
	}
}

// recheck repeats the checks made at the start, to learn why a grant matched no row.
func (n *Namespace) recheck(ctx context.Context) error {
	if err := n.issuer.checkVersion(ctx); err != nil {
		return err
	}
	return n.register(ctx)
}
