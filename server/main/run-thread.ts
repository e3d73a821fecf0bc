import { parentPort, workerData } from "node:worker_threads";
import { FEATURES } from "../features.ts";
import { executeOrders } from "../runs/thread.ts";

/**
 * Load this module with `import()`. It then has a file of its own in the bundle, named by its content, so a thread
 * that starts after a rebuild still runs the same code as its process.
 */
export const THREAD_ENTRY = new URL(import.meta.url);

if (parentPort) await executeOrders(FEATURES, parentPort, workerData);
