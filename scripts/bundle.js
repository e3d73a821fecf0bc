import { isAbsolute } from "node:path";
import { build } from "rolldown";

// Node.js takes far longer to load hundreds of small modules than a few large ones.
// Usage: bundle.js ENTRY FOLDER. What is imported with import() stays in a file of its own.

const [input, dir] = process.argv.slice(2);

await build({
  input,
  platform: "node",
  external: (name) => !name.startsWith(".") && !isAbsolute(name),
  output: { dir, cleanDir: true },
});
