-- The user's tables. A partition is examined through its parent, and the tables of
-- extensions, of migration tools and of pkid are not the user's to change.
SELECT c.oid, format('%I.%I', n.nspname, c.relname) AS name, n.nspname::text AS schema,
    c.relkind = 'p' AS partitioned,
    c.relkind = 'p' OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)
        OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS inheritance,
    c.oid IN (SELECT prrelid FROM pg_publication_rel) OR EXISTS (SELECT FROM pg_publication WHERE puballtables) AS published
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
    AND n.nspname !~ '^(pg_|information_schema$|pkid$|pkid_rekey$)'
    AND c.relname !~ '^(pkid_.*|schema_migrations|goose_db_version|atlas_schema_revisions|_prisma_migrations|alembic_version|__EFMigrationsHistory)$'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
ORDER BY n.nspname, c.relname
