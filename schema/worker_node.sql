-- One row per worker ID ever given out. The columns are those of Baidu's
-- uid-generator, so Java and Go services can share the table.
-- Never truncate it or delete its highest row: an ID would come again.
-- Rows whose HOST_NAME begins with "uidgen " are no workers; keep them.
CREATE TABLE IF NOT EXISTS WORKER_NODE (
  ID          BIGINT      NOT NULL AUTO_INCREMENT COMMENT 'the worker ID',
  HOST_NAME   VARCHAR(64) NOT NULL,
  PORT        VARCHAR(64) NOT NULL,
  TYPE        INT         NOT NULL COMMENT '1: container, 2: actual machine',
  LAUNCH_DATE DATE        NOT NULL,
  MODIFIED    DATETIME    NOT NULL,
  CREATED     DATETIME    NOT NULL,
  PRIMARY KEY (ID)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COMMENT = 'uidgen: worker IDs';
