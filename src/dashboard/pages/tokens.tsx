import { type ReactNode, useState } from "react";
import type { NewToken, Token } from "../../client/client.ts";
import { Role } from "../../domain/access.ts";
import { operator, usePages } from "../api.ts";
import { label } from "../format.ts";
import { Dialog, Field, FormButton, listOf, type Values } from "../ui/forms.tsx";
import { Empty, PagedList, Table, Time } from "../ui/page.tsx";
import { Badge } from "../ui/status.tsx";

export function NewTokenButton(): ReactNode {
  const [made, setMade] = useState<NewToken>();
  const [copied, setCopied] = useState<NewToken>();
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
        <Field title="Role" name="role" options={Role.options} hint="Each role may do all that those before it may." />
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
              {/* Browsers give the clipboard only to pages on HTTPS or on this machine. */}
              {navigator.clipboard && (
                <button
                  type="button"
                  className="button"
                  onClick={() => navigator.clipboard.writeText(made.token).then(() => setCopied(made))}
                >
                  {copied === made ? "Copied" : "Copy"}
                </button>
              )}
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

export function Tokens(): ReactNode {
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
