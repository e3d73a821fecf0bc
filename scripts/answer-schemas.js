import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateSchema, getProgramFromFiles } from "typescript-json-schema";

// Writes the JSON Schemas of what the API answers, from the types that the use cases are compiled against.

const [folder = ""] = process.argv.slice(2);
const program = getProgramFromFiles(["server/model/api.ts"], {
  strict: true,
  target: "es2022",
  lib: ["es2023"],
  module: "nodenext",
  types: [],
});
// The project's own, newer compiler checks the types.
const schema = generateSchema(program, "Answers", {
  required: true,
  strictNullChecks: true,
  ignoreErrors: true,
});
if (!schema) throw new Error("server/model/api.ts has no type Answers.");

// Some names hold the absolute path of their file, and a package should not say where it was built.
const here = `${process.cwd()}/`;
const answers = JSON.stringify({ properties: schema.properties, definitions: schema.definitions })
  .replaceAll(`\\"${here}`, '\\"')
  .replaceAll(encodeURIComponent(`"${here}`), encodeURIComponent('"'));

mkdirSync(folder, { recursive: true });
writeFileSync(
  join(folder, "answers.ts"),
  `export const ANSWERS: Record<"properties" | "definitions", Record<string, object>> = ${answers};\n`,
);
