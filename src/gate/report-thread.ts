// Reads large reports beside the worker's own thread.
import { parentPort, workerData } from "node:worker_threads";
import { parseBundle } from "./reports/bundle.ts";

void parseBundle(workerData).then((results) => parentPort?.postMessage(results));
