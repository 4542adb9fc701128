-- A change in state format 1, interrupted in a child's backfill, as pg_dump wrote it.
CREATE FUNCTION public.pkid_key_parent_3c3310c5() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  wanted uuid;
BEGIN
  IF TG_OP = 'INSERT' THEN
    NEW."id_uuid" := coalesce(NEW."id_uuid", "public"."pkid_make_parent_0950eae7"(NEW."id", NULL, floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint));
  ELSIF NEW."id" <> OLD."id" OR NEW."id_uuid" <> OLD."id_uuid" THEN
    RAISE feature_not_supported USING MESSAGE = 'the key of "public"."parent" cannot be updated while it is being changed', SCHEMA = 'public', TABLE = 'parent';
  ELSE
    NEW."id_uuid" := coalesce(OLD."id_uuid", NEW."id_uuid", "public"."pkid_make_parent_0950eae7"(OLD."id", NULL, 1798204803510));
  END IF;
  RETURN NEW;
END
$$;
CREATE FUNCTION public.pkid_link_child_33f9bbcd() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  wanted uuid;
BEGIN
  IF NEW."parent_id" IS DISTINCT FROM OLD."parent_id" THEN
    SELECT p."id_uuid" INTO wanted FROM "public"."parent" p WHERE p."id" = NEW."parent_id" FOR KEY SHARE;
    IF FOUND AND wanted IS NULL THEN RAISE serialization_failure USING MESSAGE = 'this transaction is older than the new key of "public"."parent"; try it again', SCHEMA = 'public', TABLE = 'child'; END IF;
    IF wanted IS NULL AND NEW."parent_id" IS NOT NULL THEN RAISE foreign_key_violation USING MESSAGE = 'insert or update on table "child" violates foreign key constraint "child_parent_id_fkey"', SCHEMA = 'public', TABLE = 'child', CONSTRAINT = 'child_parent_id_fkey'; END IF;
    IF NEW."parent_id_uuid" IS NOT DISTINCT FROM OLD."parent_id_uuid" THEN
      NEW."parent_id_uuid" := wanted;
    ELSIF NEW."parent_id_uuid" IS DISTINCT FROM wanted THEN
      RAISE check_violation USING MESSAGE = '"parent_id" and "parent_id_uuid" of "public"."child" name different rows; write only one of them', SCHEMA = 'public', TABLE = 'child';
    END IF;
  ELSIF NEW."parent_id_uuid" IS DISTINCT FROM OLD."parent_id_uuid" THEN
    NEW."parent_id" := (SELECT p."id" FROM "public"."parent" p WHERE p."id_uuid" = NEW."parent_id_uuid" FOR KEY SHARE);
    IF NEW."parent_id" IS NULL AND NEW."parent_id_uuid" IS NOT NULL THEN RAISE foreign_key_violation USING MESSAGE = 'insert or update on table "child" violates foreign key constraint "child_parent_id_fkey"', SCHEMA = 'public', TABLE = 'child', CONSTRAINT = 'child_parent_id_fkey'; END IF;
  ELSIF NEW."parent_id_uuid" IS NULL AND NEW."parent_id" IS NOT NULL THEN
    NEW."parent_id_uuid" := (SELECT p."id_uuid" FROM "public"."parent" p WHERE p."id" = NEW."parent_id");
  END IF;
  RETURN NEW;
END
$$;
CREATE FUNCTION public.pkid_make_parent_0950eae7(old_key bigint, seconds numeric, fallback bigint) RETURNS uuid
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  ms bigint := CASE WHEN seconds < 0 THEN 0 WHEN seconds * 1000 <= 281474976710655 THEN floor(seconds * 1000) ELSE fallback END;
  hash text := encode(sha256(convert_to('6YB7RUJC6XAY22HSGVL3HZJR6A' || ms::text, 'UTF8')), 'hex');
  noise bigint := ('x' || encode(sha256(uuid_send(gen_random_uuid())), 'hex'))::bit(60)::bigint;
  unit bigint := div(2361183241434822606848, 4294967296);
  stride bigint := unit + ('x' || substr(hash, 17))::bit(60)::bigint % unit;
  place numeric := old_key::numeric - (-2147483648);
  bits numeric;
BEGIN
  IF place >= 0 AND place < 4294967296 THEN
    bits := ('x' || hash)::bit(60)::bigint * 12288::numeric + place * stride + noise % stride;
  ELSE
    bits := noise * 16384::numeric;
  END IF;
  RETURN (lpad(to_hex(ms), 12, '0') || '7' || lpad(to_hex(div(bits, 4611686018427387904)::bigint), 3, '0')
    || to_hex(mod(bits, 4611686018427387904)::bigint | (1::bigint << 63)))::uuid;
END
$$;
CREATE TABLE public.child (
    id integer NOT NULL,
    parent_id integer,
    name text,
    parent_id_uuid uuid
);
CREATE SEQUENCE public.child_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.child_id_seq OWNED BY public.child.id;
CREATE TABLE public.parent (
    id integer NOT NULL,
    name text,
    id_uuid uuid
);
CREATE SEQUENCE public.parent_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.parent_id_seq OWNED BY public.parent.id;
CREATE TABLE public.pkid_rekey (
    table_name text NOT NULL,
    format integer NOT NULL,
    phase text NOT NULL,
    change jsonb NOT NULL,
    done jsonb NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE ONLY public.child ALTER COLUMN id SET DEFAULT nextval('public.child_id_seq'::regclass);
ALTER TABLE ONLY public.parent ALTER COLUMN id SET DEFAULT nextval('public.parent_id_seq'::regclass);
INSERT INTO public.child VALUES
	(5, 5, 'c5', NULL),
	(6, 6, 'c6', NULL),
	(7, 7, 'c7', NULL),
	(8, 8, 'c8', NULL),
	(9, 9, 'c9', NULL),
	(10, 10, 'c10', NULL),
	(1, 1, 'c1', '01a2ad5b-c9b6-7673-8788-9afd7d0cbb61'),
	(2, 2, 'c2', '01a2ad5b-c9b6-7673-8788-9baeb37cf035'),
	(3, 3, 'c3', '01a2ad5b-c9b6-7673-8788-9c45fed9b052'),
	(4, 4, 'c4', '01a2ad5b-c9b6-7673-8788-9d457de7f213');
INSERT INTO public.parent VALUES
	(1, 'p1', '01a2ad5b-c9b6-7673-8788-9afd7d0cbb61'),
	(2, 'p2', '01a2ad5b-c9b6-7673-8788-9baeb37cf035'),
	(3, 'p3', '01a2ad5b-c9b6-7673-8788-9c45fed9b052'),
	(4, 'p4', '01a2ad5b-c9b6-7673-8788-9d457de7f213'),
	(5, 'p5', '01a2ad5b-c9b6-7673-8788-9d80629725a4'),
	(6, 'p6', '01a2ad5b-c9b6-7673-8788-9e32c7040d67'),
	(7, 'p7', '01a2ad5b-c9b6-7673-8788-9f139d4062cf'),
	(8, 'p8', '01a2ad5b-c9b6-7673-8788-9f83b51c9e4d'),
	(9, 'p9', '01a2ad5b-c9b6-7673-8788-9fc5e955a3d3'),
	(10, 'p10', '01a2ad5b-c9b6-7673-8788-a07c0cb4b020');
INSERT INTO public.pkid_rekey VALUES
	('parent', 1, 'expanding', '{"to": "uuidv7", "key": "id", "order": {"low": "-2147483648", "span": "4294967296", "start": 1798204803510, "secret": "6YB7RUJC6XAY22HSGVL3HZJR6A"}, "owner": "postgres", "table": {"name": "parent", "schema": "public"}, "suffix": "_uuid", "tables": [{"name": {"name": "parent", "schema": "public"}, "columns": [{"new": "id_uuid", "old": "id", "default": "nextval(''public.parent_id_seq''::regclass)", "not_null": true, "sequence": {"name": {"name": "parent_id_seq", "schema": "public"}, "owned": true, "options": "START 1 INCREMENT 1 CACHE 1 MINVALUE 1"}, "statistics": -1}], "indexes": [{"name": "parent_pkey", "twin": "pkid_new_parent_pkey_2d00ebfe", "unique": true, "constraint": "PRIMARY KEY", "definition": "btree (id)", "new_definition": "btree (\"id_uuid\")"}]}, {"name": {"name": "child", "schema": "public"}, "columns": [{"new": "parent_id_uuid", "old": "parent_id", "statistics": -1, "foreign_key": "child_parent_id_fkey"}]}], "new_key": "id_uuid", "key_type": "integer", "foreign_keys": [{"name": "child_parent_id_fkey", "twin": "pkid_fk_child_parent_id_fkey_c8cf4582", "child": {"name": "child", "schema": "public"}, "parent": {"name": "parent", "schema": "public"}, "definition": "FOREIGN KEY (parent_id) REFERENCES public.parent(id) ON DELETE CASCADE", "new_definition": "FOREIGN KEY (\"parent_id_uuid\") REFERENCES public.parent(\"id_uuid\") ON DELETE CASCADE"}]}', '["record the change", "add the key columns of \"public\".\"parent\"", "backfill the key columns of \"public\".\"parent\"", "build index \"public\".\"pkid_new_parent_pkey_2d00ebfe\"", "build index \"public\".\"pkid_old_parent_pkey_03ead61a\"", "add the link columns of \"public\".\"child\""]', '2026-12-25 13:20:03.514296+00', '2026-12-25 13:20:03.585655+00');
SELECT pg_catalog.setval('public.child_id_seq', 10, true);
SELECT pg_catalog.setval('public.parent_id_seq', 10, true);
ALTER TABLE ONLY public.child
    ADD CONSTRAINT child_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.parent
    ADD CONSTRAINT parent_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pkid_rekey
    ADD CONSTRAINT pkid_rekey_pkey PRIMARY KEY (table_name);
CREATE UNIQUE INDEX pkid_new_parent_pkey_2d00ebfe ON public.parent USING btree (id_uuid);
CREATE UNIQUE INDEX pkid_old_parent_pkey_03ead61a ON public.parent USING btree (id);
CREATE TRIGGER "~pkid_key_sync_51ae31cb" BEFORE INSERT OR UPDATE ON public.parent FOR EACH ROW WHEN ((current_setting('pkid.rekey_backfill'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION public.pkid_key_parent_3c3310c5();
ALTER TABLE public.parent ENABLE ALWAYS TRIGGER "~pkid_key_sync_51ae31cb";
CREATE TRIGGER "~pkid_link_sync_af3a2fd9" BEFORE INSERT OR UPDATE ON public.child FOR EACH ROW WHEN ((current_setting('pkid.rekey_backfill'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION public.pkid_link_child_33f9bbcd();
ALTER TABLE public.child ENABLE ALWAYS TRIGGER "~pkid_link_sync_af3a2fd9";
ALTER TABLE ONLY public.child
    ADD CONSTRAINT child_parent_id_fkey FOREIGN KEY (parent_id) REFERENCES public.parent(id) ON DELETE CASCADE;
REVOKE ALL ON FUNCTION public.pkid_key_parent_3c3310c5() FROM PUBLIC;
REVOKE ALL ON FUNCTION public.pkid_link_child_33f9bbcd() FROM PUBLIC;
REVOKE ALL ON FUNCTION public.pkid_make_parent_0950eae7(old_key bigint, seconds numeric, fallback bigint) FROM PUBLIC;
