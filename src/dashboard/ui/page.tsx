import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { Link, useLocation } from "wouter";
import { ApiError } from "../../client/client.ts";
import type { Pages } from "../api.ts";
import { count, dateTime, relative } from "../format.ts";

export function PageHead(props: {
  title: string;
  above?: ReactNode;
  below?: ReactNode;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="page-head">
      <title>{`${props.title} · Pullwright`}</title>
      <div>
        {props.above && <div className="crumbs">{props.above}</div>}
        <h1>{props.title}</h1>
        {props.below && <div className="meta">{props.below}</div>}
      </div>
      <div className="actions">{props.children}</div>
    </div>
  );
}

export function Card({
  title,
  aside,
  children,
}: {
  title: ReactNode;
  aside?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <section className="card">
      <div className="card-head">
        <h2>{title}</h2>
        <div className="muted">{aside}</div>
      </div>
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Problem({ error }: { error: Error | string | null | undefined }): ReactNode {
  return (
    error && (
      <p className="notice bad" role="alert">
        {typeof error === "string" ? error : error.message}
      </p>
    )
  );
}

/** What was loaded stays in view when a refresh fails, under the reason. */
export function Loaded<Data>(props: {
  query: Pick<UseQueryResult<Data>, "data" | "error">;
  children(data: Data): ReactNode;
}): ReactNode {
  const { data, error } = props.query;
  return (
    <>
      <Problem error={error} />
      {data !== undefined
        ? props.children(data)
        : !error && <div className="skeleton" role="status" aria-label="Loading" />}
    </>
  );
}

/** For a page about one thing, which may not exist. `list` is the path of the page that lists them. */
export function LoadedPage<Data>({ list, ...props }: Parameters<typeof Loaded<Data>>[0] & { list: string }): ReactNode {
  const { data, error } = props.query;
  if (data !== undefined || !error) return <Loaded {...props} />;
  return (
    <>
      <PageHead title={error instanceof ApiError && error.status === 404 ? "Not found" : "Not available"} />
      <div className="card">
        <Empty title={error.message}>
          <Link href={list}>See all {list.slice(1)}</Link>
        </Empty>
      </div>
    </>
  );
}

/** Shows a long list in parts, which keeps a page quick. */
export function Few<Item>(props: { items: Item[]; step: number; children(items: Item[]): ReactNode }): ReactNode {
  const { items, step } = props;
  const [shown, setShown] = useState(step);
  return (
    <>
      {props.children(items.slice(0, shown))}
      {items.length > shown && (
        <button type="button" className="rest" onClick={() => setShown(shown * 2)}>
          Show {count(Math.min(shown, items.length - shown))} more, of {count(items.length)}
        </button>
      )}
    </>
  );
}

export function PagedList<Item>(props: {
  pages: Pages<Item>;
  empty: ReactNode;
  children(items: Item[]): ReactNode;
}): ReactNode {
  const { pages } = props;
  return (
    <Loaded query={pages}>
      {(items) => (
        <>
          <div className="card">{items.length > 0 ? props.children(items) : props.empty}</div>
          {pages.hasNextPage && (
            <button
              type="button"
              className="button more"
              disabled={pages.isFetchingNextPage}
              onClick={() => pages.fetchNextPage()}
            >
              Show more
            </button>
          )}
        </>
      )}
    </Loaded>
  );
}

export function Tabs({ links }: { links: [href: string, name: ReactNode][] }): ReactNode {
  const [path] = useLocation();
  return (
    <nav className="tabs" aria-label="Sections">
      {links.map(([href, name]) => (
        <Link key={href} href={href} aria-current={href === path ? "page" : undefined}>
          {name}
        </Link>
      ))}
    </nav>
  );
}

/** Those with no value are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          Boolean(value) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** On a phone each row becomes a block, in which a cell shows its column's name. */
export function Table<Item>(props: {
  items: Item[];
  columns: Record<string, (item: Item) => ReactNode>;
  keyOf(item: Item): string;
}): ReactNode {
  const columns = Object.entries(props.columns);
  return (
    <table className="table">
      <thead>
        <tr>
          {columns.map(([name]) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {props.items.map((item) => (
          <tr key={props.keyOf(item)}>
            {columns.map(([name, cell]) => (
              <td key={name} data-name={name}>
                <div>{cell(item) || <span className="muted none">–</span>}</div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Renders its caller again every `ms`. */
export function useNow(ms: number | false): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = ms ? setInterval(() => tick(Date.now()), ms) : undefined;
    return () => clearInterval(timer);
  }, [ms]);
  return Date.now();
}

export function Time({ time }: { time: string }): ReactNode {
  return (
    <time dateTime={time} title={dateTime(time)}>
      {relative(time, useNow(30_000))}
    </time>
  );
}
