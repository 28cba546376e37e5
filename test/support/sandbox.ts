import { SANDBOX_DEFAULTS } from "../../src/domain/sandbox.ts";
import { Sandbox } from "../../src/sandbox/sandbox.ts";

/** A sandbox with no job, repository or network. The caller destroys it. */
export function startEmptySandbox(backend, image, changes = {}) {
  return Sandbox.start(backend, {
    ...{ owner: { jobId: "empty", attempt: 0 }, image, mode: "workspace-write", cwd: "/workspace", env: {} },
    ...{ resources: SANDBOX_DEFAULTS, signal: new AbortController().signal },
    egress: { policy: { anyPublicHost: false, hosts: [], operatorHosts: [] }, onRefusal() {} },
    ...changes,
  });
}
