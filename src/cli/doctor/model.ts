import { stringify } from "yaml";
import { messageOf, rootMessageOf } from "../../domain/errors.ts";
import { nearest } from "../../domain/parse.ts";
import type { ModelConfig } from "../../domain/provider.ts";
import { formatCost, oneLine, plural } from "../../domain/text.ts";
import type { Endpoint } from "../../runtime/providers/endpoint.ts";
import { listModels } from "../../runtime/providers/list-models.ts";
import { Probe } from "../../runtime/providers/probe.ts";
import { type Finding, ok, problem } from "./finding.ts";

const MAX_LISTED = 20;

export async function examineModel(endpoint: Endpoint, signal: AbortSignal): Promise<Finding[]> {
  const area = endpoint.name;
  const listing = await describeList(endpoint);
  const probe = new Probe(endpoint, signal);
  const failure = await probe.run().catch((error) => problem(area, messageOf(error)));
  const { observations, replies, wanted } = probe;
  const isPriced = replies.every(({ costUsd }) => costUsd !== null);
  const spent = isPriced ? replies.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0) : null;
  const findings = [
    ok(area, listing),
    ...observations.map(({ isProblem, text }) => (isProblem ? problem : ok)(area, text)),
  ];
  if (failure) return [...findings, failure];
  if (wanted.dialect) findings.push(problem(area, "Add this to the config:", linesFor(endpoint, wanted)));
  if (!isPriced) {
    const text = "Its price is unknown, so only tokens limit it. Add its dollars for a million tokens:";
    findings.push({ ...ok(area, text), lines: linesFor(endpoint, { price: { input: 0, output: 0 } }) });
  }
  return [...findings, ok(area, `That took ${plural(replies.length, "request")}, ${formatCost(spent)}.`)];
}

/** Never a problem by itself, since many gateways serve models that they do not list. */
async function describeList(endpoint: Endpoint): Promise<string> {
  try {
    const ids = await listModels(endpoint);
    const listed = `The provider lists ${plural(ids.length, "model")}: ${ids.slice(0, MAX_LISTED).join(", ")}`;
    const rest = ids.length > MAX_LISTED ? " and more" : "";
    const isAbsent = ids.length > 0 && !ids.includes(endpoint.modelId);
    const hint = isAbsent ? ` This one is not among them; did you mean "${nearest(endpoint.modelId, ids)}"?` : "";
    return `${listed}${rest}.${hint}`;
  } catch (error) {
    return `The provider gives no list of models: ${oneLine(rootMessageOf(error), 200)}.`;
  }
}

function linesFor({ name, modelId }: Endpoint, entry: ModelConfig): string {
  return stringify({ providers: { [name.split("/")[0] as string]: { models: { [modelId]: entry } } } });
}
