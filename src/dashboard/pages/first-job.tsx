import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { operator, useMay } from "../api.ts";
import { Empty } from "../ui/page.tsx";

export function NewJobButton(): ReactNode {
  return (
    useMay("submit") && (
      <Link className="button primary" href="/jobs/new">
        <Plus aria-hidden /> New job
      </Link>
    )
  );
}

export function FirstJob({ title }: { title: string }): ReactNode {
  const maySubmit = useMay("submit");
  const settings = useQuery({
    queryKey: ["settings"],
    queryFn: () => operator.settings(),
    enabled: useMay("admin"),
  }).data;
  if (!maySubmit) return <Empty title={title}>Jobs on your repositories appear here as they start.</Empty>;
  if (
    settings?.model === null &&
    !settings.providers.some(({ credentials }) => credentials.some(({ resolves }) => resolves))
  ) {
    return (
      <Empty title={title}>
        No model is set up. Run <code>pullwright init --operator</code>, or start the server with the key of one of{" "}
        <Link href="/settings">these providers</Link>.
      </Empty>
    );
  }
  return (
    <Empty title={title}>
      <Link href="/jobs/new">Submit a job</Link>, or run <code>pullwright run . "Fix the failing test"</code> in a
      repository.
    </Empty>
  );
}
