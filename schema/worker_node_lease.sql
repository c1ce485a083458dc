-- One row per reusable worker ID, and one with WORKER_ID -1 that records the
-- store's layout. Only the leased assigner needs this table.
-- Never delete a row or lower RESERVED_UNTIL_MS: an ID could come again.
CREATE TABLE IF NOT EXISTS WORKER_NODE_LEASE (
  WORKER_ID         BIGINT        NOT NULL,
  LAYOUT            VARCHAR(128)  NOT NULL,
  TOKEN             VARBINARY(32) NULL     COMMENT 'the holder''s; NULL once released',
  EXPIRES_AT        DATETIME(6)   NOT NULL COMMENT 'UTC, by the database clock',
  RESERVED_UNTIL_MS BIGINT        NOT NULL COMMENT 'Unix ms; earlier time may have been used',
  VERSION           BIGINT        NOT NULL COMMENT 'raised by every write',
  HOST_NAME         VARCHAR(64)   NOT NULL,
  PORT              VARCHAR(64)   NOT NULL,
  PRIMARY KEY (WORKER_ID)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COMMENT = 'uidgen: leases of worker IDs';
