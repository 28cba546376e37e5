import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { client } from "../api.ts";
import { Field, Form, MoreFields, moreFields, type Values } from "../ui/forms.tsx";
import { PageHead } from "../ui/page.tsx";
import { useRepos } from "../ui/repos.tsx";

export function NewJob(): ReactNode {
  const [, navigate] = useLocation();
  const submit = async (values: Values): Promise<void> => {
    const { repo = "", task = "", more, hold, dryRun, ...fields } = values;
    const switches = { ...(hold && { approval: "always" as const }), ...(dryRun && { dryRun: true }) };
    const { id } = await client.submit({ ...moreFields(values), ...fields, ...switches, repo, task });
    navigate(`/jobs/${id}/trajectory`);
  };
  return (
    <div className="narrow">
      <PageHead title="New job" above={<Link href="/jobs">Jobs</Link>} />
      <Form submit="Submit job" onSubmit={submit}>
        <Field title="Repository" name="repo" list="repos" placeholder="owner/name" required autoFocus />
        <datalist id="repos">
          {useRepos().map((repo) => (
            <option key={repo} value={repo} />
          ))}
        </datalist>
        <Field
          title="Task"
          name="task"
          rows={6}
          placeholder="What should change, and how will we know that it worked?"
          required
        />
        <div className="pair">
          <Field title="Base branch" name="base" placeholder="The default branch" />
          <Field title="Model" name="model" placeholder="The operator's default" />
          <Field title="Test command" name="test" placeholder="Detected" />
          <Field title="Setup command" name="setup" placeholder="Detected" />
        </div>
        <MoreFields />
        <Field title="Wait for approval before publishing" name="hold" type="checkbox" />
        <Field title="Dry run: verify the change, and push nothing" name="dryRun" type="checkbox" />
      </Form>
    </div>
  );
}
