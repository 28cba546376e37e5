import type { ReactNode } from "react";
import { useLocation } from "wouter";
import type { Receipt } from "../../client/client.ts";
import { client, useMay } from "../api.ts";
import { isActive } from "../format.ts";
import { Field, FormButton, MoreFields, moreFields, type Values } from "../ui/forms.tsx";

export function Actions({ job }: { job: Receipt }): ReactNode {
  const { id, status, outcome, change } = job;
  const [maySubmit, mayApprove] = [useMay("submit"), useMay("approve")];
  if (!maySubmit) return null;
  const isHeld = status === "awaiting_approval";
  const isDry = outcome === "patch_ready";
  const retry = async (values: Values): Promise<unknown> =>
    client.retry(id, {
      ...(await moreFields(values)),
      ...(values.model && { model: values.model }),
      ...(isDry && { dryRun: false }),
    });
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
      {outcome && (status !== "succeeded" || isDry) && (
        <FormButton
          name={isDry ? "Publish" : "Retry"}
          title={isDry ? "Publish this dry run" : "Retry this job"}
          submit={isDry ? "Publish" : "Retry job"}
          isPrimary
          onSubmit={retry}
        >
          <p>It goes on from its log, and keeps its work so far.</p>
          <Field title="Model" name="model" placeholder={job.agent?.model ?? "Unchanged"} />
          <MoreFields />
        </FormButton>
      )}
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
              This publishes <code>{change?.commit.slice(0, 10)}</code> on <code>{change?.branch}</code>. {job.reason}
            </p>
          </FormButton>
        </>
      )}
    </>
  );
}

export function ForkButton({ job, step, name }: { job: Receipt; step?: number; name: string }): ReactNode {
  const [, navigate] = useLocation();
  const fork = async ({ at, ...changes }: Values): Promise<void> => {
    const { id } = await client.json<Receipt>("POST", `/v1/jobs/${job.id}/fork`, {
      body: { ...changes, at: at && Number(at) },
    });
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
