-- What ordinary schemas have, around one parent.
CREATE SCHEMA "Sales Dept";

CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.updated_at := clock_timestamp(); RETURN NEW; END $$;

CREATE TABLE users (
    id integer GENERATED ALWAYS AS IDENTITY,
    name text NOT NULL UNIQUE,
    manager_id integer CONSTRAINT users_manager_fk CHECK (manager_id IS NULL OR name <> ''),
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT '2020-01-01Z',
    CONSTRAINT users_pk PRIMARY KEY (id) WITH (fillfactor = 80),
    FOREIGN KEY (manager_id) REFERENCES users ON DELETE SET NULL
);
CREATE TRIGGER touch BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION touch();
ALTER TABLE users CLUSTER ON users_pk, REPLICA IDENTITY USING INDEX users_pk, ALTER id SET STATISTICS 200;
COMMENT ON COLUMN users.id IS 'it''s the key \';
COMMENT ON CONSTRAINT users_pk ON users IS 'the constraint';
COMMENT ON INDEX users_pk IS 'the index';
COMMENT ON SEQUENCE users_id_seq IS 'the sequence';
GRANT SELECT (id) ON users TO PUBLIC;
GRANT USAGE ON SEQUENCE users_id_seq TO PUBLIC;

CREATE TABLE "Sales Dept"."Order ""A"" {old}" (
    id serial PRIMARY KEY,
    "Buyer's ID" integer NOT NULL REFERENCES users ON DELETE CASCADE ON UPDATE CASCADE,
    seller_id smallint REFERENCES users ON DELETE SET NULL,
    name text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT '2020-01-01Z',
    CONSTRAINT one_name UNIQUE ("Buyer's ID", name),
    CONSTRAINT two_parties CHECK ("Buyer's ID" <> seller_id)
);
CREATE INDEX sold ON "Sales Dept"."Order ""A"" {old}" (seller_id DESC, lower(name)) INCLUDE ("Buyer's ID") WHERE seller_id IS NOT NULL AND name <> 'seller_id';
CREATE TRIGGER touch BEFORE UPDATE ON "Sales Dept"."Order ""A"" {old}" FOR EACH ROW EXECUTE FUNCTION touch();
COMMENT ON CONSTRAINT two_parties ON "Sales Dept"."Order ""A"" {old}" IS 'a check';

-- A child whose key is its foreign key, and a child of that.
CREATE TABLE profiles (user_id integer PRIMARY KEY REFERENCES users ON DELETE CASCADE, name text NOT NULL);
CREATE TABLE badges (
    profile_id integer REFERENCES profiles ON DELETE CASCADE,
    name text,
    PRIMARY KEY (name, profile_id)
);
COMMENT ON CONSTRAINT badges_profile_id_fkey ON badges IS 'a foreign key';

INSERT INTO users (name, created_at) SELECT 'u' || n, timestamptz '2024-01-01Z' + n / 4 * interval '1 hour' FROM generate_series(1, 40) n;
ALTER TABLE users DISABLE TRIGGER touch;
UPDATE users SET manager_id = CASE WHEN id = 1 THEN 1 WHEN id % 3 > 0 THEN 41 - id END;
ALTER TABLE users ENABLE TRIGGER touch;
INSERT INTO "Sales Dept"."Order ""A"" {old}" ("Buyer's ID", seller_id, name)
SELECT n % 20 + 1, CASE WHEN n % 2 = 0 THEN n % 20 + 21 END, 'o' || n FROM generate_series(1, 60) n;
INSERT INTO profiles SELECT n, 'p' || n FROM generate_series(1, 30) n;
INSERT INTO badges SELECT n % 30 + 1, 'b' || n FROM generate_series(1, 45) n;
