-- +goose Up
ALTER TABLE gateway_accounts
    -- A paused account takes no new payment or payout, and goes on with those that it has.
    ADD COLUMN paused boolean NOT NULL DEFAULT false,
    -- What the account is limited to, such as 'qris' or 'payouts'. Empty means no limit.
    ADD COLUMN uses text[] NOT NULL DEFAULT '{}',
    -- A card goes to the account that has taken cards the longest. The accounts that
    -- exist now all get the same time, because nobody knows which of them issued a token.
    ADD COLUMN cards_since timestamptz NOT NULL DEFAULT now(),
    -- A send before this time may have gone to another merchant than the credentials name now.
    ADD COLUMN merchant_since timestamptz,
    -- The gateway's latest refusal of the account itself, until calls work again.
    ADD COLUMN refusal jsonb;

-- +goose Down
ALTER TABLE gateway_accounts
    DROP COLUMN paused, DROP COLUMN uses, DROP COLUMN cards_since, DROP COLUMN merchant_since, DROP COLUMN refusal;
