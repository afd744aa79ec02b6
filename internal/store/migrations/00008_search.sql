-- The indexes are built while payments go on, which PostgreSQL cannot do in a
-- transaction. Every statement may run again after an interruption.
-- +goose NO TRANSACTION

-- +goose Up

-- search_keys gives each text in the form in which a search compares it: in lower
-- case, without punctuation, spaces, or the invisible marks that pasting brings
-- along. It is in PL/pgSQL, which is planned once for a connection and not for each write.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION search_keys(texts text[]) RETURNS text[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN array_remove(string_to_array(regexp_replace(lower(array_to_string(texts, chr(1)) COLLATE "C"),
        '[\u0002-/:-`{-\u00bf\u061c\u2000-\u206f\u2212\u3000-\u3002\ufe0f\ufeff]+', '', 'g'), chr(1)), '');
END $$;
-- +goose StatementEnd

-- The keys are worked out by the index and are in no column, so they also cover the
-- rows of an older binary. PostgreSQL cannot look inside JSON that holds an escaped NUL.
CREATE OR REPLACE FUNCTION operation_keys(kind text, order_id text, terms text[], details json) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN search_keys(terms || order_id || CASE WHEN kind IN ('refund', 'payout')
        THEN replace(details::text, '\u0000', '\u0020')::json #>> '{destination,account_number}' END);
DROP INDEX CONCURRENTLY IF EXISTS operations_by_key;
-- A pending list would be scanned by every search, and merged by an unlucky payment.
CREATE INDEX CONCURRENTLY operations_by_key ON operations
    USING gin (operation_keys(kind, order_id, search_terms, details)) WITH (fastupdate = off);

-- A reference of our form is also found by the ID in it. A gateway's text is cut to fit an index entry.
CREATE OR REPLACE FUNCTION callback_keys(reference text, transaction_id text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN search_keys(ARRAY[left(reference, 256), left(transaction_id, 256), substring(reference FROM '^[a-z]{3}_[a-z2-7]{26}')]);
DROP INDEX CONCURRENTLY IF EXISTS callbacks_by_key;
CREATE INDEX CONCURRENTLY callbacks_by_key ON callbacks
    USING gin (callback_keys(reference, transaction_id)) WITH (fastupdate = off) WHERE operation_id IS NULL;

-- Only the search of an older binary uses it, and every payment would pay for it.
DROP INDEX CONCURRENTLY IF EXISTS operations_by_term;

-- +goose Down

DROP INDEX CONCURRENTLY IF EXISTS operations_by_term;
CREATE INDEX CONCURRENTLY operations_by_term ON operations USING gin (search_terms) WITH (fastupdate = off) WHERE search_terms IS NOT NULL;
DROP INDEX CONCURRENTLY IF EXISTS operations_by_key;
DROP INDEX CONCURRENTLY IF EXISTS callbacks_by_key;
DROP FUNCTION IF EXISTS operation_keys, callback_keys, search_keys;
