import { fileURLToPath } from "node:url";
import { packageFile } from "../domain/package-files.ts";

/** Paths and ids that are the same inside every sandbox. */
export const WORKSPACE = "/workspace";
export const HOME = "/home/agent";
/** Our own files. They are as open to the agent as the rest, so nothing read from here is trusted. */
export const STATE = `${HOME}/.pullwright`;
export const GUEST_FOLDER = "/opt/pullwright";
/** A shell word for the Node that runs the guest, which is every command's parent. An image need have no other. */
export const GUEST_NODE = '"$(readlink /proc/$PPID/exe)"';
/** No image or host gives this id to anyone, so it owns nothing but the workspace and its home. */
export const AGENT_ID = 61_000;
export const PASSWD_ENTRY = `agent:x:${AGENT_ID}:${AGENT_ID}::${HOME}:/bin/bash\n`;
export const GROUP_ENTRY = `agent:x:${AGENT_ID}:\n`;

/** On the host. */
export const GUEST_BUNDLE = fileURLToPath(packageFile("dist/guest.cjs"));
