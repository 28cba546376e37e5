import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useParams } from "wouter";
import type { Settings } from "../../client/client.ts";
import { operator } from "../api.ts";
import { Card, Empty, Loaded, PageHead, Table, Tabs } from "../ui/page.tsx";
import { Badge } from "../ui/status.tsx";

import { Audit } from "./audit.tsx";
import { NewTokenButton, Tokens } from "./tokens.tsx";

export function SettingsPage(): ReactNode {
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
