import "../bin/node-version.js";
import { prepareCheckout } from "./checkout.js";
import { exitOnFailure } from "./run.js";

await exitOnFailure(() => prepareCheckout({ dashboard: true }));
await import(new URL("../dist/bench/main.js", import.meta.url).href);
