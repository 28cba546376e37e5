import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { client, PREFIX, useFilters } from "../api.ts";
import { SearchBox } from "../ui/forms.tsx";
import { Empty, Loaded, PageHead } from "../ui/page.tsx";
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

export default function Reference(): ReactNode {
  const [{ q = "" }, setFilters] = useFilters();
  const query = useQuery({
    queryKey: ["openapi"],
    queryFn: () => client.json<{ paths: Record<string, Record<string, Operation>> }>("GET", "/openapi.json"),
    select: ({ paths }) =>
      Object.entries(paths)
        .sort(([a], [b]) => a.localeCompare(b))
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
          <div className="card">
            {routes.length === 0 && <Empty title="No route matches">Try part of a path, such as jobs.</Empty>}
            {routes.map(({ path, method, operation }) => (
              <Fold
                key={method + path}
                head={
                  <>
                    <Badge tone={METHODS[method]}>{method.toUpperCase()}</Badge>
                    <code className="nowrap">{path}</code>
                    <span className="clip muted grow wide">{operation.summary}</span>
                    <span className="muted wide">{operation["x-role"] ?? "no token"}</span>
                  </>
                }
              >
                <Route operation={operation} />
              </Fold>
            ))}
          </div>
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
  const given = parameters.map((each) => [
    each.name,
    { ...each.schema, description: `In the ${each.in}. ${each.description ?? ""}` },
  ]);
  const sections: [string, Schema | undefined][] = [
    [
      "Parameters",
      given.length > 0
        ? {
            properties: Object.fromEntries(given),
            required: parameters.flatMap((each) => (each.required ? each.name : [])),
          }
        : undefined,
    ],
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
        </span>{" "}
        {field.description}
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
