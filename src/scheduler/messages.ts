import { createHmac } from "node:crypto";
import type { Notice, NoticeType } from "../domain/notice.ts";
import { oneLine } from "../domain/text.ts";

const HEADLINES: Record<NoticeType, string> = {
  finished: "Finished",
  failed: "Failed",
  waiting: "Waiting for approval",
  paused: "Paused",
  skipped: "Keeps being skipped",
};

/** The Standard Webhooks scheme, for which receivers have libraries. The time is signed, so a copy soon goes stale. */
export function signatureHeaders(secret: string, id: string, body: string, now: Date): Record<string, string> {
  const timestamp = String(Math.floor(now.getTime() / 1000));
  const key = secret.startsWith("whsec_") ? Buffer.from(secret.slice("whsec_".length), "base64") : secret;
  const signature = createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
}

/** One message for many notices, since Slack takes one a second and a fan-out ends many jobs at once. */
export function slackMessage(notices: Notice[]): object {
  return { text: notices.map(slackLine).join("\n"), unfurl_links: false, unfurl_media: false };
}

function slackLine({ type, automation, repo, reason, job }: Notice): string {
  const subject = [automation, repo].filter(Boolean).join(" on ");
  const link = job && (job.url ? ` (<${job.url}|${job.id}>)` : ` (${job.id})`);
  return `*${HEADLINES[type]}*: ${inert(subject)}${link ?? ""}. ${inert(reason)}`;
}

/** A reason can quote the model. It must not make a labelled link or ping anyone, in Slack or in its look-alikes. */
function inert(text: string): string {
  return oneLine(text, 500)
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replaceAll("@", "@\u200B")
    .replaceAll("](", "]\u200B(");
}
