import { GitPullRequest } from "lucide-react";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import type { Receipt, RetryRequest } from "../../client/client.ts";
import { client, useMay } from "../api.ts";
import { isActive } from "../format.ts";
import { Field, FormButton, MoreFields, moreFields, type Values } from "../ui/forms.tsx";

export function Actions({ job }: { job: Receipt }): ReactNode {
  const url = job.pullRequest?.url ?? "";
  return (
    <>
      {useMay("submit") && <Decisions job={job} />}
      {/* The address is a forge's word, so only a web address becomes a link. */}
      {/^https?:\/\//.test(url) && (
        <a
          className={job.status === "succeeded" ? "button primary" : "button"}
          href={url}
          target="_blank"
          rel="noreferrer"
        >
          <GitPullRequest aria-hidden /> Pull request #{job.pullRequest?.number}
        </a>
      )}
    </>
  );
}

function Decisions({ job }: { job: Receipt }): ReactNode {
  const { id, status, outcome, change, gate } = job;
  const mayApprove = useMay("approve");
  const isHeld = status === "awaiting_approval";
  return (
    <>
      {job.agent && <ForkButton job={job} name="Fork" />}
      {(isActive(job) || (isHeld && !mayApprove)) && (
        <FormButton
          name="Cancel"
          title="Cancel this job?"
          submit="Cancel job"
          isDangerous
          onSubmit={() => client.decide(id, "cancel")}
        >
          <p>It stops, and nothing is pushed. A retry goes on from where it was.</p>
        </FormButton>
      )}
      {!isActive(job) && (status !== "succeeded" || outcome === "patch_ready") && <RetryButton job={job} />}
      {isHeld && mayApprove && (
        <>
          <FormButton
            name="Reject"
            title="Reject this change?"
            submit="Reject change"
            isDangerous
            onSubmit={() => client.decide(id, "reject")}
          >
            <p>The job ends, and nothing is pushed.</p>
          </FormButton>
          <FormButton
            name="Approve"
            title="Approve this change?"
            submit="Approve and publish"
            isPrimary
            onSubmit={() => client.decide(id, "approve", change?.commit)}
          >
            <p>
              This publishes <code>{change?.commit.slice(0, 10)}</code> on <code>{change?.branch}</code>
              {gate?.findings.length ? ", in spite of this:" : "."}
            </p>
            {gate?.findings.map(({ kind, check, message }) => (
              <p key={`${kind} ${check} ${message}`} className="notice warn">
                {message}
              </p>
            ))}
          </FormButton>
        </>
      )}
    </>
  );
}

function RetryButton({ job: { id, outcome, agent, gate } }: { job: Receipt }): ReactNode {
  const isDry = outcome === "patch_ready";
  const mayWaive = useMay("approve") && gate?.findings.some(({ kind }) => kind === "preexisting_failure");
  const retry = async (values: Values): Promise<unknown> => {
    const more: RetryRequest = moreFields(values);
    return client.retry(id, {
      ...more,
      ...(values.model && { model: values.model }),
      ...(values.waive && { gate: { ...more.gate, allowPreexistingFailures: true } }),
      ...(isDry && { dryRun: false }),
    });
  };
  return (
    <FormButton
      name={isDry ? "Publish" : "Retry"}
      title={isDry ? "Publish this dry run" : "Retry this job"}
      submit={isDry ? "Publish" : "Retry job"}
      isPrimary={outcome !== null}
      onSubmit={retry}
    >
      <p>It goes on from its log, and keeps its work so far.</p>
      <Field title="Model" name="model" placeholder={agent?.model ?? "Unchanged"} />
      <MoreFields />
      {mayWaive && <Field title="Allow the failures that the base has too" name="waive" type="checkbox" />}
    </FormButton>
  );
}

export function ForkButton({ job, step, name }: { job: Receipt; step?: number; name: string }): ReactNode {
  const [, navigate] = useLocation();
  const fork = async ({ at, ...changes }: Values): Promise<void> => {
    const { id } = await client.fork(job.id, { ...changes, at: at ? Number(at) : undefined });
    navigate(`/jobs/${id}/trajectory`);
  };
  return (
    <FormButton name={name} title="Fork this job" submit="Start the fork" onSubmit={fork}>
      <p>A new job goes on from a step's history and workspace. This one stays as it is.</p>
      <div className="pair">
        <Field title="Step" name="at" type="number" min={0} defaultValue={step} placeholder="The last" />
        <Field title="Model" name="model" placeholder={job.agent?.model} />
      </div>
      <Field title="Instruction" name="instruction" rows={3} placeholder="What to do differently" />
    </FormButton>
  );
}
