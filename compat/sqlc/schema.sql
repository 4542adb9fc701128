CREATE TABLE authors (
    id   uuid PRIMARY KEY,
    name text NOT NULL
);

CREATE TABLE books (
    id           bytea PRIMARY KEY CHECK (octet_length(id) = 12),
    title        text NOT NULL,
    author_id    uuid NOT NULL REFERENCES authors,
    editor_id    uuid REFERENCES authors,
    reviewer_ids uuid[] NOT NULL
);
