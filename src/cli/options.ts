import { type Command, InvalidArgumentError } from "commander";

export interface JsonOption {
  json?: boolean;
}

export interface JobOptions extends JsonOption {
  test?: string;
  setup?: string;
  base?: string;
  branch?: string;
  model?: string;
  file?: string;
  dryRun?: boolean;
  allowTestChanges?: boolean;
  allowPreexistingFailures?: boolean;
}

export function integer(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

export function withJson(command: Command): Command {
  return command.option("--json", "print one JSON document, and progress to stderr");
}

/** The flags that `run` and `jobs retry` share. */
export function withJobOptions(command: Command): Command {
  return withJson(
    command
      .option("--test <command>", "the command that must pass (default: detected)")
      .option("--setup <command>", "the command that installs the dependencies (default: detected)")
      .option("--branch <name>", "the branch to push")
      .option("--model <provider/model>", "the model to use")
      .option("--file <job.yaml>", "a file of job fields, which arguments and flags override")
      .option("--allow-test-changes", "publish changed, removed or skipped tests with no approval")
      .option("--allow-preexisting-failures", "let what fails on the base go on failing")
      .option("--dry-run", "verify the change, and push nothing"),
  );
}

/** The flags that were given, as job fields. */
export function fieldsOf(options: JobOptions): object {
  const { test, setup, base, branch, model, dryRun, allowTestChanges, allowPreexistingFailures } = options;
  const gate = (allowTestChanges || allowPreexistingFailures) && { allowTestChanges, allowPreexistingFailures };
  return { test, setup, base, branch, model, dryRun, gate };
}
