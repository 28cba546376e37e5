import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { stringify } from "yaml";
import type { Automation, AutomationView } from "../../client/client.ts";
import { automations } from "../api.ts";
import { dateTime } from "../format.ts";
import { Field, FormButton, listOf, MoreFields, moreFields, type Values } from "../ui/forms.tsx";

/** Makes an automation, or edits the one given. */
export function AutomationForm({ automation }: { automation?: AutomationView }): ReactNode {
  const [, navigate] = useLocation();
  const { repos = [], task = "", on: { label, command, ...triggers } = {}, ...fields } = automation?.definition ?? {};
  const schedule = triggers.schedule?.cron ? triggers.schedule : undefined;
  if (schedule) delete triggers.schedule;
  const more = { ...fields, ...(Object.keys(triggers).length > 0 && { on: triggers }) };

  const save = async (values: Values): Promise<void> => {
    const { name = automation?.name ?? "", cron, timezone, label, command } = values;
    // PUT would replace it without a word.
    if (!automation && (await automations.get(name).catch(() => null)))
      throw new Error(`"${name}" exists. Choose another name.`);
    const rest: Partial<Automation> = moreFields(values);
    const on = {
      ...rest.on,
      ...(cron && { schedule: { cron, timezone } }),
      ...(label && { label }),
      ...(command && { command }),
    };
    await automations.put(name, { ...rest, repos: listOf(values.repos) ?? [], task: values.task ?? "", on });
    navigate(`/automations/${name}`);
  };
  const title = automation ? `Edit ${automation.name}` : "New automation";
  return (
    <FormButton name={automation ? "Edit" : title} title={title} submit="Save" isPrimary={!automation} onSubmit={save}>
      {!automation && <Field title="Name" name="name" placeholder="weekly-deps" required />}
      <Field
        title="Repositories"
        name="repos"
        defaultValue={repos.join(", ")}
        placeholder="acme/*, !acme/legacy"
        required
      />
      <Field title="Task" name="task" rows={3} defaultValue={task} required />
      <ScheduleFields
        cron={schedule?.cron ?? ""}
        timezone={schedule ? (schedule.timezone ?? "UTC") : Intl.DateTimeFormat().resolvedOptions().timeZone}
      />
      <div className="pair">
        <Field title="On an issue label" name="label" defaultValue={label} placeholder="pullwright" />
        <Field title="On a comment" name="command" defaultValue={command} placeholder="/pullwright" />
      </div>
      <MoreFields defaultValue={Object.keys(more).length > 0 ? stringify(more) : ""} />
    </FormButton>
  );
}

function ScheduleFields(first: { cron: string; timezone: string }): ReactNode {
  const [schedule, setSchedule] = useState(first);
  const { data, error } = useQuery({
    queryKey: ["preview", schedule],
    queryFn: () => automations.preview(schedule),
    enabled: schedule.cron !== "",
  });
  const words = data && `${data.rule}${data.nextRuns[0] ? `. Next: ${dateTime(data.nextRuns[0])}` : ""}`;
  return (
    <div className="pair">
      <Field
        title="Schedule (cron)"
        name="cron"
        value={schedule.cron}
        placeholder="0 3 * * 1"
        hint={error?.message ?? words ?? "Leave it empty for no schedule."}
        onChange={({ target }) => setSchedule({ ...schedule, cron: target.value })}
      />
      <Field
        title="Time zone"
        name="timezone"
        value={schedule.timezone}
        onChange={({ target }) => setSchedule({ ...schedule, timezone: target.value })}
      />
    </div>
  );
}
