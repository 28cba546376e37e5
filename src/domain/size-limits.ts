export const KB = 1024;
export const MB = 1024 * KB;

/** Sizes past which input is refused. docs/jobs.md lists them for users. */
export const MAX_TASK_CHARS = 100_000;
export const MAX_COMMAND_CHARS = 20_000;
export const MAX_REQUEST_BYTES = 1 * MB;
export const MAX_LOG_BYTES = 100 * MB;
export const MAX_PATCH_BYTES = 20 * MB;
