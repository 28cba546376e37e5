-- Apart from the receipt, which is rewritten with every event. The id is the SHA-256 of the image.
CREATE TABLE pullwright.screenshots (
  job_id text NOT NULL REFERENCES pullwright.jobs ON DELETE CASCADE,
  id text NOT NULL,
  image bytea NOT NULL,
  PRIMARY KEY (job_id, id)
);
