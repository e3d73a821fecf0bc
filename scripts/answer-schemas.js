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
