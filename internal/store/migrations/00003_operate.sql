-- +goose Up

-- The gateway's IDs and the payer's codes, copied from progress by each write.
-- It is NULL, and so costs no index entry, until the gateway has answered.
ALTER TABLE operations ADD COLUMN search_terms text[] COLLATE "C";
-- A pending list would be scanned by every search, and merged by an unlucky payment.
CREATE INDEX operations_by_term ON operations USING gin (search_terms) WITH (fastupdate = off) WHERE search_terms IS NOT NULL;

-- Nearly empty. Without it, asking which expired payments were paid reads them all.
CREATE INDEX operations_once_paid ON operations (tenant_id, kind, status, created_at, id) WHERE status <> 'succeeded' AND paid_at IS NOT NULL;

-- The two types left out are common enough to find in order, and are what most payments write.
CREATE INDEX events_by_type ON events (tenant_id, type, position) WHERE type NOT IN ('payment.pending', 'payment.succeeded');

ALTER TABLE callbacks ADD COLUMN dismissed_at timestamptz, ADD COLUMN dismissed_by text, ADD COLUMN dismissed_why text;

-- Each process adds to a row at most twice a second, in the background.
CREATE TABLE daily_counts (
    tenant_id text COLLATE "C" NOT NULL,
    day       date NOT NULL, -- in UTC
    outcome   text COLLATE "C" NOT NULL,
    times     bigint NOT NULL,
    PRIMARY KEY (tenant_id, day, outcome)
);
CREATE INDEX daily_counts_by_day ON daily_counts (day);

-- A send that a gateway turned away as a duplicate. It commits with the reply.
CREATE TABLE gateway_conflicts (
    operation_id text COLLATE "C" NOT NULL,
    sent_at      timestamptz NOT NULL,
    tenant_id    text COLLATE "C" NOT NULL,
    provider     text NOT NULL,
    PRIMARY KEY (operation_id, sent_at)
);
CREATE INDEX gateway_conflicts_by_age ON gateway_conflicts (sent_at, tenant_id, provider);
