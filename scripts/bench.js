import "../bin/node-version.js";
import { prepareCheckout } from "./checkout.js";
import { exitOnFailure, run } from "./run.js";

await exitOnFailure(async () => {
  await prepareCheckout({ dashboard: true });
  await run(process.execPath, ["scripts/bundle.js", "./bench/main.ts", ".build/bench"]);
});
await import(new URL("../.build/bench/main.js", import.meta.url).href);
