import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { operator, useFilters } from "../api.ts";
import { Choice } from "./filters.tsx";

export function useRepos(): string[] {
  return useQuery({ queryKey: ["repos"], queryFn: () => operator.repos() }).data?.items ?? [];
}

export function RepoChoice(): ReactNode {
  const [filters, setFilters] = useFilters();
  return (
    <Choice
      name="Any repository"
      value={filters.repo}
      options={useRepos()}
      show={String}
      onChange={(repo) => setFilters({ repo })}
    />
  );
}
