import { readFileSync } from "node:fs";
import { isAbsolute } from "node:path";
import { build } from "rolldown";

// Node.js takes far longer to load hundreds of small modules than a few large ones.
// Usage: bundle.js ENTRY FOLDER. What is imported with import() stays in a file of its own.

const [input, dir] = process.argv.slice(2);

// Every command needs zod, which is a hundred modules. Other packages stay outside.
const ZOD_NOTICE = `/*! Includes zod.\n\n${readFileSync("node_modules/zod/LICENSE", "utf8")}*/`;

await build({
  input,
  platform: "node",
  external: (name) => name !== "zod" && !name.startsWith(".") && !isAbsolute(name),
  output: {
    dir,
    cleanDir: true,
    banner: ({ moduleIds }) => (moduleIds.some((id) => id.includes("/node_modules/zod/")) ? ZOD_NOTICE : ""),
  },
});
