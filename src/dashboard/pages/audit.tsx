import type { ReactNode } from "react";
import { Link } from "wouter";
import { operator, usePages } from "../api.ts";
import { label } from "../format.ts";
import { Empty, PagedList, Table, Time } from "../ui/page.tsx";
import { Badge } from "../ui/status.tsx";

const WORDS: Record<string, string> = {
  "POST /v1/session": "Sign in",
  "DELETE /v1/session": "Sign out",
  "POST /v1/jobs": "Submit job",
  "POST /v1/tokens": "Create token",
  "DELETE /v1/tokens/:name": "Revoke token",
  "PUT /v1/automations/:name": "Save automation",
  "DELETE /v1/automations/:name": "Delete automation",
};

/** "POST /v1/jobs/:id/approve" as "Approve job". */
function inWords(action: string): string {
  const [, thing, verb] = /^POST \/v1\/(\w+)s\/:\w+\/(\w+)$/.exec(action) ?? [];
  return WORDS[action] ?? (verb ? label(`${verb} ${thing}`) : action);
}

export function Audit(): ReactNode {
  return (
    <PagedList
      pages={usePages(["audit"], (cursor) => operator.audit({ cursor }))}
      empty={<Empty title="Nothing has been done yet" />}
    >
      {(items) => (
        <Table
          items={items}
          keyOf={({ id }) => id}
          columns={{
            Who: ({ actor }) => <span className="strong">{actor ?? "Unknown"}</span>,
            What: ({ action }) => <span title={action}>{inWords(action)}</span>,
            On: ({ action, target, status }) =>
              target && status < 400 && action.includes("/v1/jobs") ? (
                <Link className="mono" href={`/jobs/${target}`}>
                  {target}
                </Link>
              ) : (
                target
              ),
            Answer: ({ status }) =>
              status < 400 ? <Badge tone="good">Done</Badge> : <Badge tone="bad">Refused, {status}</Badge>,
            From: ({ address }) => <span className="muted">{address}</span>,
            When: ({ time }) => <Time time={time} />,
          }}
        />
      )}
    </PagedList>
  );
}
