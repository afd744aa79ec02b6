-- +goose Up

CREATE TABLE webhook_endpoints (
    id              text COLLATE "C" PRIMARY KEY,
    tenant_id       text COLLATE "C" NOT NULL REFERENCES tenants,
    url             text NOT NULL,
    event_types     text[] NOT NULL, -- empty for every type
    enabled         boolean NOT NULL DEFAULT true,
    created_at      timestamptz NOT NULL,
    sealed_secret   bytea NOT NULL,
    -- The secret before the last rotation, which also signs until previous_until.
    sealed_previous bytea,
    previous_until  timestamptz
);
CREATE INDEX webhook_endpoints_by_tenant ON webhook_endpoints (tenant_id);

-- One row is one event owed to one endpoint. Payments write it, so it has no foreign key.
CREATE TABLE webhook_deliveries (
    endpoint_id  text COLLATE "C" NOT NULL,
    operation_id text COLLATE "C" NOT NULL,
    sequence     integer NOT NULL,
    queued_at    timestamptz NOT NULL DEFAULT now(),
    status       text NOT NULL DEFAULT 'pending',
    failures     integer NOT NULL DEFAULT 0, -- since it was queued
    -- While an attempt is under way, this is when to take its sender for dead.
    due_at       timestamptz DEFAULT now(),
    attempts     jsonb NOT NULL DEFAULT '[]',
    PRIMARY KEY (endpoint_id, operation_id, sequence),
    CHECK ((status = 'pending') = (due_at IS NOT NULL))
);
CREATE INDEX webhook_deliveries_first ON webhook_deliveries (endpoint_id, due_at) WHERE due_at IS NOT NULL AND failures = 0;
CREATE INDEX webhook_deliveries_retries ON webhook_deliveries (endpoint_id, due_at) WHERE due_at IS NOT NULL AND failures > 0;
-- Partial in name only: a plan made while the table was empty would otherwise use it to find one row.
CREATE INDEX webhook_deliveries_in_order ON webhook_deliveries (endpoint_id, queued_at) WHERE queued_at > '-infinity';
CREATE INDEX webhook_deliveries_to_prune ON webhook_deliveries (queued_at);
