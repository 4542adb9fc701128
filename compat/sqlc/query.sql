-- name: CreateAuthor :exec
INSERT INTO authors (id, name) VALUES ($1, $2);

-- name: CreateBook :exec
INSERT INTO books (id, title, author_id, editor_id, reviewer_ids) VALUES ($1, $2, $3, $4, $5);

-- name: GetBook :one
SELECT * FROM books WHERE id = $1;

-- name: ListAuthors :many
SELECT * FROM authors WHERE id = ANY(sqlc.slice(ids)) ORDER BY id;

-- name: ListTitlesReviewedBy :many
SELECT title FROM books WHERE reviewer_ids && @reviewer_ids ORDER BY title;

-- The last two show what to avoid.

-- name: ListAuthorsByCast :many
SELECT * FROM authors WHERE id = ANY(@ids::uuid[]);

-- name: GetEditorByOuterJoin :one
SELECT authors.id FROM books LEFT JOIN authors ON authors.id = books.editor_id WHERE books.id = $1;
