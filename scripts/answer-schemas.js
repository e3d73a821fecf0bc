import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateSchema, getProgramFromFiles } from "typescript-json-schema";

// Writes the JSON Schemas of what the API answers, from the types that its handlers return.

const [folder = ""] = process.argv.slice(2);
const program = getProgramFromFiles(["server/features.ts"], {
  strict: true,
  target: "es2022",
  lib: ["es2023"],
  module: "nodenext",
  types: [],
  allowImportingTsExtensions: true,
  noEmit: true,
});
// Given every file, the generator would work out each type of the server and its libraries.
const entry = {
  ...program,
  getSourceFiles: () =>
    program.getSourceFiles().filter(({ fileName }) => fileName.endsWith("server/features.ts")),
};
const schema = generateSchema(entry, "Answers", {
  required: true,
  strictNullChecks: true,
  // The project's own, newer compiler checks the types.
  ignoreErrors: true,
});
if (!schema) throw new Error("server/features.ts has no type Answers.");

/**
 * The compiler puts a type's module before its name, and with it the path of the checkout.
 * @param {string} name
 * @returns {string}
 */
const bare = (name) => name.replace(/import\(".*?"(,\{with:.*?\}\})?\)\./g, "");
const definitions = Object.entries(schema.definitions ?? {}).map(([name, value]) => [bare(name), value]);
const names = definitions.map(([name]) => name);
const twice = names.find((name, at) => names.indexOf(name) !== at);
if (twice) throw new Error(`Two types that the API answers are named ${twice}.`);

const answers = JSON.stringify(
  { properties: schema.properties, definitions: Object.fromEntries(definitions) },
  (key, value) => (key === "$ref" ? bare(decodeURIComponent(value)) : value),
);

mkdirSync(folder, { recursive: true });
writeFileSync(
  join(folder, "answers.ts"),
  `export const ANSWERS: Record<"properties" | "definitions", Record<string, object>> = ${answers};\n`,
);
