CREATE INDEX jobs_by_pull_request ON pullwright.jobs (repo_key, pull_request) WHERE pull_request IS NOT NULL;
CREATE INDEX jobs_by_subject ON pullwright.jobs (repo_key, (trigger ->> 'subject'), position)
  WHERE trigger ->> 'subject' IS NOT NULL;

CREATE INDEX jobs_following_up ON pullwright.jobs (repo_key, (trigger ->> 'pullRequest'))
  WHERE trigger ->> 'kind' = 'follow-up';

-- Keeps the receipt's state true, also against a worker's last write. As text, since jsonb would reorder the keys.
CREATE FUNCTION pullwright.show_pull_request_state() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.progress := regexp_replace(NEW.progress::text, '("pullRequest":\{[^}]*"state":")\w+', '\1' || NEW.pull_request_state);
  RETURN NEW;
END $$;

CREATE TRIGGER pull_request_state BEFORE UPDATE OF progress ON pullwright.jobs FOR EACH ROW
  WHEN (NEW.pull_request_state IS NOT NULL) EXECUTE FUNCTION pullwright.show_pull_request_state();

CREATE INDEX publications_by_commit ON pullwright.publications (commit);

CREATE TABLE pullwright.pull_requests (
  repo_key text NOT NULL,
  number integer NOT NULL,
  position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  repo text NOT NULL,
  url text NOT NULL,
  state text NOT NULL,
  title text NOT NULL,
  branch text NOT NULL,
  base text NOT NULL,
  opened_by text NOT NULL REFERENCES pullwright.jobs,
  -- The job whose task the pull request now stands for, and what identifies that job's diff on any base.
  job_id text NOT NULL REFERENCES pullwright.jobs,
  fingerprint text NOT NULL,
  -- The newest commit of the base on which this change was verified.
  base_commit text NOT NULL,
  opened_at timestamptz NOT NULL DEFAULT now(),
  closed_at timestamptz,
  check_at timestamptz NOT NULL DEFAULT now(),
  -- A forge takes a moment to find a conflict, so after a push to the base it is asked more often until then.
  watch_until timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (repo_key, number)
);

CREATE INDEX pull_requests_to_check ON pullwright.pull_requests (check_at) WHERE state = 'open';

CREATE TABLE pullwright.deliveries (
  position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  source text NOT NULL,
  id text NOT NULL,
  name text NOT NULL,
  repo text,
  -- A repository's key, or a hook's source. The deliveries of one lane are handled in order.
  lane text NOT NULL,
  sender text,
  -- Kept only while it may still be handled.
  event json,
  fate text NOT NULL,
  reason text,
  jobs text[] NOT NULL DEFAULT '{}',
  tries integer NOT NULL DEFAULT 0,
  due_at timestamptz NOT NULL DEFAULT now(),
  received_at timestamptz NOT NULL DEFAULT now(),
  UNIQUE (id, source)
);

CREATE INDEX deliveries_pending ON pullwright.deliveries (lane, position) WHERE fate = 'pending';
CREATE INDEX deliveries_by_lane ON pullwright.deliveries (lane, position);
CREATE INDEX deliveries_by_age ON pullwright.deliveries (received_at);

-- An issue or pull request, and the one comment in which we say how its latest job stands.
CREATE TABLE pullwright.threads (
  repo_key text NOT NULL,
  kind text NOT NULL,
  number integer NOT NULL,
  repo text NOT NULL,
  job_id text NOT NULL REFERENCES pullwright.jobs ON DELETE CASCADE,
  note text,
  comment_id text,
  -- `version` counts what there was to say, and `shown` what the comment says.
  version integer NOT NULL DEFAULT 1,
  shown integer NOT NULL DEFAULT 0,
  due_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (repo_key, kind, number)
);

CREATE INDEX threads_by_job ON pullwright.threads (job_id);
CREATE INDEX threads_outdated ON pullwright.threads (due_at) WHERE shown < version;

CREATE FUNCTION pullwright.outdate_thread() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  UPDATE pullwright.threads SET version = version + 1 WHERE job_id = NEW.id;
  RETURN NULL;
END $$;

CREATE TRIGGER thread_outdated AFTER UPDATE OF status ON pullwright.jobs FOR EACH ROW
  WHEN (NEW.status <> OLD.status) EXECUTE FUNCTION pullwright.outdate_thread();
