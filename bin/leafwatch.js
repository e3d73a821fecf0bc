#!/usr/bin/env node

// An argument may hold a password. Replacing the title takes it out of the process list, so this comes
// before anything is imported.
process.title = "leafwatch";

await import("./node-version.js");

process.env.NEXT_TELEMETRY_DISABLED = "1";

const { existsSync } = await import("node:fs");

// An installed package comes built, and has neither the sources nor the scripts.
if (existsSync(new URL("../tsconfig.server.json", import.meta.url))) {
  const { needsDashboard, prepareCheckout } = await import("../scripts/checkout.js");
  const { exitOnFailure } = await import("../scripts/run.js");
  await exitOnFailure(() => prepareCheckout({ dashboard: needsDashboard(process.argv.slice(2)) }));
}

await import(new URL("../dist/server/main.js", import.meta.url).href);
