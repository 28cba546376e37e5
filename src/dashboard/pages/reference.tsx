import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { client, PREFIX, useFilters } from "../api.ts";
import { SearchBox } from "../ui/filters.tsx";
import { Card, Empty, Loaded, PageHead } from "../ui/page.tsx";
import { Badge, type Tone } from "../ui/status.tsx";

interface Schema {
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
}

type Content = { content?: Record<string, { schema: Schema }> };

interface Operation {
  summary?: string;
  "x-role"?: string;
  parameters?: { name: string; in: string; required?: boolean; description?: string; schema: Schema }[];
  requestBody?: Content;
  responses?: Record<string, Content>;
}

const METHODS: Record<string, Tone> = { get: "busy", post: "good", put: "warn", delete: "bad" };

const GROUPS = {
  Jobs: /^\/v1\/(jobs|search)/,
  Automations: /^\/v1\/(automations|schedule|budget)/,
  Forges: /^\/v1\/(webhooks|hooks|deliveries|pull-requests|repos)/,
  Access: /^\/v1\/(session|tokens|audit)/,
  Server: /^/,
};

const rankOf = (path: string): number => Object.values(GROUPS).findIndex((pattern) => pattern.test(path));
const groupOf = (path: string): string => Object.keys(GROUPS)[rankOf(path)] as string;

export function Reference(): ReactNode {
  const [{ q = "" }, setFilters] = useFilters();
  const query = useQuery({
    queryKey: ["openapi"],
    queryFn: () => client.json<{ paths: Record<string, Record<string, Operation>> }>("GET", "/openapi.json"),
    select: ({ paths }) =>
      Object.entries(paths)
        .sort(([a], [b]) => rankOf(a) - rankOf(b) || a.localeCompare(b))
        .flatMap(([path, methods]) =>
          Object.entries(methods).map(([method, operation]) => ({ path, method, operation })),
        )
        .filter(({ method, path, operation }) =>
          `${method} ${path} ${operation.summary}`.toLowerCase().includes(q.toLowerCase()),
        ),
  });
  return (
    <>
      <PageHead
        title="API reference"
        below={
          <span>
            Send <code>Authorization: Bearer &lt;token&gt;</code>. Errors are RFC 9457 problem documents.
          </span>
        }
      >
        <a className="button" href={`${PREFIX}/openapi.json`}>
          openapi.json
        </a>
      </PageHead>
      <div className="filters">
        <SearchBox name="Find a route" value={q} onChange={(text) => setFilters({ q: text })} />
      </div>
      <Loaded query={query}>
        {(routes) => (
          <>
            {routes.length === 0 && <Empty title="No route matches">Try part of a path, such as jobs.</Empty>}
            {[...new Set(routes.map(({ path }) => groupOf(path)))].map((group) => (
              <Card key={group} title={group}>
                {routes
                  .filter(({ path }) => groupOf(path) === group)
                  .map(({ path, method, operation }) => (
                    <Fold
                      key={method + path}
                      head={
                        <>
                          <Badge tone={METHODS[method]}>{method.toUpperCase()}</Badge>
                          <code>{path}</code>
                          <span className="clip muted grow wide">{operation.summary}</span>
                          <span className="figure wide">{operation["x-role"] ?? "no token"}</span>
                        </>
                      }
                    >
                      <Route operation={operation} />
                    </Fold>
                  ))}
              </Card>
            ))}
          </>
        )}
      </Loaded>
    </>
  );
}

function Route({
  operation: { summary, parameters = [], requestBody, responses = {}, ...operation },
}: {
  operation: Operation;
}): ReactNode {
  const schemaOf = ({ content = {} }: Content = {}): Schema | undefined => Object.values(content)[0]?.schema;
  const given = (place: string): Schema | undefined => {
    const some = parameters.filter((each) => each.in === place);
    const properties = Object.fromEntries(
      some.map(({ name, schema, description }) => [name, { ...schema, description }]),
    );
    return some.length > 0
      ? { properties, required: some.flatMap((each) => (each.required ? each.name : [])) }
      : undefined;
  };
  const sections: [string, Schema | undefined][] = [
    ["Path", given("path")],
    ["Query", given("query")],
    ["Headers", given("header")],
    ["Body", schemaOf(requestBody)],
    ...Object.entries(responses).map(([status, answer]): [string, Schema | undefined] => [
      `Answer ${status}`,
      schemaOf(answer),
    ]),
  ];
  return (
    <div className="stack inset">
      <p>
        {summary}. {operation["x-role"] && `It needs the role ${operation["x-role"]}.`}
      </p>
      {sections.map(
        ([title, schema]) =>
          schema && (
            <div key={title}>
              <h2>{title}</h2>
              <Fields schema={schema} />
            </div>
          ),
      )}
    </div>
  );
}

function Fields({ schema }: { schema: Schema }): ReactNode {
  const shapes = shapesOf(schema);
  const nameOf = ({ properties }: Schema, index: number): string =>
    typeOf(properties?.type ?? properties?.kind ?? { const: index + 1 });
  const { properties = {}, required } = shapes[0] ?? {};
  const fields =
    shapes.length > 1
      ? shapes.map((shape, index): [string, Schema] => [nameOf(shape, index), shape])
      : Object.entries(properties);
  return fields.map(([name, field]) => {
    const head = (
      <span>
        <code>{name}</code>{" "}
        <span className="muted">
          {typeOf(field)}
          {shapes.length === 1 && required?.includes(name) && ", required"}
          {field.default !== undefined && `, by default ${JSON.stringify(field.default)}`}
        </span>{" "}
        {field.description && <span className="about">{field.description}</span>}
      </span>
    );
    if (shapesOf(field).length === 0)
      return (
        <div key={name} className="schema-field">
          {head}
        </div>
      );
    return (
      <Fold key={name} head={head} className="schema-field">
        <Fields schema={field} />
      </Fold>
    );
  });
}

function shapesOf(schema: Schema): Schema[] {
  return schema.properties
    ? [schema]
    : (schema.anyOf ?? schema.oneOf ?? (schema.items ? [schema.items] : [])).flatMap(shapesOf);
}

function typeOf(schema: Schema): string {
  const options =
    (schema.anyOf ?? schema.oneOf)?.map(typeOf) ??
    (schema.enum ?? (schema.const === undefined ? undefined : [schema.const]))?.map(String);
  if (options) return [...new Set(options)].join(" | ");
  return schema.items ? `list of ${typeOf(schema.items)}` : [schema.type ?? "any"].flat().join(" | ");
}

/** Renders its content only once open: the whole document has tens of thousands of fields. */
function Fold({
  head,
  className = "fold",
  children,
}: {
  head: ReactNode;
  className?: string;
  children: ReactNode;
}): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className={className} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary data-row>{head}</summary>
      {isOpen && children}
    </details>
  );
}
