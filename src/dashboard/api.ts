import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  type UseInfiniteQueryResult,
  type UseQueryResult,
  useInfiniteQuery,
  useQuery,
} from "@tanstack/react-query";
import { useSearchParams } from "wouter";
import {
  ApiError,
  AutomationsClient,
  Client,
  ForgesClient,
  isRefusal,
  OperatorClient,
  type Overview,
  type Page,
  type Principal,
  type Role,
} from "../client/client.ts";
import { hasRole } from "../domain/access.ts";

/** The path under which a proxy serves us, or "". */
export const PREFIX = new URL(document.baseURI).pathname.replace(/\/$/, "");
export const LIVE_MS = 2500;

export const client = new Client({ url: `${location.origin}${PREFIX}` });
export const operator = new OperatorClient(client);
export const automations = new AutomationsClient(client);
export const forges = new ForgesClient(client);

function onError(error: Error): void {
  if (error instanceof ApiError && error.status === 401) setSession(null);
}

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError }),
  mutationCache: new MutationCache({ onError, onSuccess: () => void queries.invalidateQueries() }),
  defaultOptions: {
    queries: { networkMode: "always", retry: (failures, error) => !isRefusal(error) && failures < 2 },
    mutations: { networkMode: "always" },
  },
});

export const SESSION = { queryKey: ["session"], queryFn: (): Promise<Principal | null> => operator.whoAmI() };

/** What one token could see must not be shown to the next. */
export function setSession(principal: Principal | null): void {
  queries.setQueryData(SESSION.queryKey, principal);
  if (!principal) queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "session" });
}

/** Only hides what the server would refuse. `isGlobal` is for what no limited token may do. */
export function useMay(role: Role, isGlobal = role === "admin"): boolean {
  const { data } = useQuery({ ...SESSION, enabled: false });
  return Boolean(data && hasRole(data.role, role) && !(isGlobal && data.repos));
}

export function useOverview(days: number, everyMs: number): UseQueryResult<Overview> {
  return useQuery({
    queryKey: ["overview", days],
    queryFn: () => operator.overview({ days, utcOffsetHours: -Math.round(new Date().getTimezoneOffset() / 60) }),
    refetchInterval: everyMs,
    placeholderData: keepPreviousData,
  });
}

export type Pages<Item> = UseInfiniteQueryResult<Item[]>;

export function usePages<Item>(
  key: unknown[],
  load: (cursor?: string) => Promise<Page<Item>>,
  isLive = true,
): Pages<Item> {
  return useInfiniteQuery({
    queryKey: key,
    queryFn: ({ pageParam }) => load(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => isLive && LIVE_MS * (state.data?.pages.length ?? 1),
  });
}

/** Filters live in the URL, so that a view can be shared and survives a reload. */
export function useFilters(): [Record<string, string | undefined>, (changes: Record<string, string>) => void] {
  const [params, setParams] = useSearchParams();
  const change = (changes: Record<string, string>): void => {
    const entries = Object.entries({ ...Object.fromEntries(new URLSearchParams(location.search)), ...changes });
    setParams(
      entries.filter(([, value]) => value),
      { replace: true },
    );
  };
  return [Object.fromEntries([...params].filter(([, value]) => value.trim())), change];
}
