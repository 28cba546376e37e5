import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useParams } from "wouter";
import type { NewToken, Role, Settings, Token } from "../../client/client.ts";
import { operator, usePages } from "../api.ts";
import { label } from "../format.ts";
import { Dialog, Field, FormButton, listOf, type Values } from "../ui/forms.tsx";
import { Card, Empty, Loaded, PagedList, PageHead, Table, Tabs, Time } from "../ui/page.tsx";
import { Badge } from "../ui/status.tsx";

export default function SettingsPage(): ReactNode {
  const { tab } = useParams();
  const settings = useQuery({ queryKey: ["settings"], queryFn: () => operator.settings() });
  const { version, model } = settings.data ?? {};
  return (
    <>
      <PageHead
        title="Settings"
        below={
          <>
            <span>Version {version}</span>
            {model && <span>Default model {model}</span>}
          </>
        }
      >
        {tab === "tokens" && <NewTokenButton />}
      </PageHead>
      <Tabs
        links={[
          ["/settings", "Connections"],
          ["/settings/tokens", "Tokens"],
          ["/settings/audit", "Audit record"],
        ]}
      />
      {{ tokens: <Tokens />, audit: <Audit /> }[tab ?? ""] ?? (
        <Loaded query={settings}>
          {({ forges, providers }) => (
            <>
              <Connections title="Forges" items={forges} />
              <Connections title="Providers" items={providers} />
            </>
          )}
        </Loaded>
      )}
    </>
  );
}

function Connections({ title, items }: { title: string; items: Settings["forges"] }): ReactNode {
  const isReady = ({ credentials }: Settings["forges"][number]): number =>
    Number(credentials.some(({ resolves }) => resolves));
  const credentials = (item: Settings["forges"][number]): ReactNode =>
    item.credentials.map(({ variable, resolves, missingOn }) => (
      <div
        key={variable}
        className="credential"
        title={resolves ? undefined : `Missing on ${missingOn.join(", ") || "this server"}`}
      >
        <Badge tone={resolves ? "good" : "plain"}>{resolves ? "Resolves" : "Not set"}</Badge> <code>{variable}</code>
      </div>
    ));
  return (
    <Card title={title}>
      {items.length === 0 ? (
        <Empty title="No forge is set up">
          Set <code>GITHUB_TOKEN</code>, or add one under <code>forges</code> in the config.
        </Empty>
      ) : (
        <Table
          items={items.toSorted((a, b) => isReady(b) - isReady(a))}
          keyOf={({ name }) => name}
          columns={{
            Name: ({ name }) => <span className="strong">{name}</span>,
            Kind: ({ kind }) => kind,
            Address: ({ url }) => <span className="muted">{url}</span>,
            Credential: (item) =>
              item.credentials.length > 0 ? credentials(item) : <span className="muted">None named</span>,
          }}
        />
      )}
    </Card>
  );
}

function NewTokenButton(): ReactNode {
  const [made, setMade] = useState<NewToken>();
  const create = async ({ name = "", role, repos, days }: Values): Promise<void> =>
    setMade(
      await operator.createToken({
        name,
        role: role as Role,
        repos: listOf(repos),
        expiresInDays: days ? Number(days) : undefined,
      }),
    );
  return (
    <>
      <FormButton name="New token" title="New token" submit="Create" isPrimary onSubmit={create}>
        <Field title="Name" name="name" placeholder="Who or what will hold it" required />
        <Field
          title="Role"
          name="role"
          options={["read", "submit", "approve", "admin"]}
          hint="Each role may do all that those before it may."
        />
        <Field title="Repositories" name="repos" placeholder="All" hint="Such as acme/*, !acme/billing" />
        <Field title="Days until it expires" name="days" type="number" min={1} placeholder="Never" />
      </FormButton>
      {made && (
        <Dialog title={`The token for ${made.name}`} onClose={() => setMade(undefined)}>
          <div className="form">
            <Field
              title="Secret"
              className="mono"
              readOnly
              value={made.token}
              hint="Copy it now. It is not shown again."
              onFocus={({ target }) => target.select()}
            />
            <div className="actions">
              <button type="button" className="button primary" onClick={() => setMade(undefined)}>
                Done
              </button>
            </div>
          </div>
        </Dialog>
      )}
    </>
  );
}

function Tokens(): ReactNode {
  const revoke = ({ name, revokedAt }: Token): ReactNode =>
    revokedAt ? (
      <Badge>Revoked</Badge>
    ) : (
      <FormButton
        name="Revoke"
        title={`Revoke ${name}?`}
        submit="Revoke"
        isDangerous
        onSubmit={() => operator.revokeToken(name)}
      >
        <p>It stops working at once, and so do its sessions. This cannot be undone.</p>
      </FormButton>
    );
  return (
    <PagedList
      pages={usePages(["tokens"], () => operator.tokens(), false)}
      empty={
        <Empty title="No tokens yet">Make one for each person and program, with the least role that it needs.</Empty>
      }
    >
      {(items) => (
        <Table
          items={items}
          keyOf={({ name }) => name}
          columns={{
            Name: ({ name }) => <span className="strong">{name}</span>,
            Role: ({ role }) => label(role),
            Repositories: ({ repos }) => repos?.join(", ") ?? "All",
            "Last used": ({ lastUsedAt }) => (lastUsedAt ? <Time time={lastUsedAt} /> : "Never"),
            Expires: ({ expiresAt }) => (expiresAt ? <Time time={expiresAt} /> : "Never"),
            Action: revoke,
          }}
        />
      )}
    </PagedList>
  );
}

function Audit(): ReactNode {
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
            What: ({ action }) => <code>{action}</code>,
            On: ({ target }) => target,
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
