-- One row for each worker ID that has been used, and one with worker_id -1 that
-- records the store's layout.
-- Never delete a row or lower reserved_until_ms: an ID could come again.
CREATE TABLE IF NOT EXISTS worker_node_lease (
  worker_id         bigint      PRIMARY KEY,
  format            smallint    NOT NULL, -- of this row: 1
  layout            text        NOT NULL,
  token             text        NOT NULL, -- the holder's; empty once released
  expires_at        timestamptz NOT NULL, -- by the database's clock
  reserved_until_ms bigint      NOT NULL, -- Unix ms; earlier time may have been used
  version           text        NOT NULL, -- random, and new with every write
  host_name         text        NOT NULL,
  port              text        NOT NULL
);
