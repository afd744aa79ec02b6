-- The index is built while payments go on, which PostgreSQL cannot do in a
-- transaction. Every statement may run again after an interruption.
-- +goose NO TRANSACTION

-- +goose Up

-- This is the ID under which the review queue shows an account's callbacks about one reference. An
-- index cannot call convert_to itself, but the result is fixed, because a database keeps its encoding.
CREATE OR REPLACE FUNCTION unknown_reference_id(account_id text, reference text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN 'cbk_' || left(encode(sha256(convert_to(account_id || reference, 'UTF8')), 'hex'), 26);

-- One settlement report can queue thousands of references. An ordinary callback is not in this index.
DROP INDEX CONCURRENTLY IF EXISTS callbacks_by_review_id;
CREATE INDEX CONCURRENTLY callbacks_by_review_id ON callbacks (unknown_reference_id(account_id, reference)) WHERE needs_review;

-- +goose Down

DROP INDEX CONCURRENTLY IF EXISTS callbacks_by_review_id;
DROP FUNCTION IF EXISTS unknown_reference_id;
