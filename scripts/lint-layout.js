import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { listFiles } from "./fingerprint.js";
import { ROOT } from "./run.js";

// Holds the layout to docs/architecture.md. Biome's own rule would need the whole list again for each folder.

const MOST_FILES_IN_FOLDER = 25;
const BROWSER_SAFE = /^server\/.*\/(model|format)(\.ts$|\/)/;
const STORE = /\/store(\.ts$|\/)/;

/** @param {string} file */
const read = (file) => readFileSync(join(ROOT, file), "utf8");

const listed = /FEATURES = \[(.*?)\]/s.exec(read("server/features.ts"))?.[1]?.match(/\w+/g) ?? [];
const ORDER = ["platform", ...listed, "features.ts", "main"];

/** @param {string} file */
const rankOf = (file) => ORDER.indexOf(file.split("/")[1] ?? "");

/** @type {Record<string, (file: string, imported: string) => boolean>} Each tells whether an import breaks it. */
const RULES = {
  "A folder of server/ imports only those before it in server/features.ts": (file, imported) =>
    file.startsWith("server/") &&
    (/^(app|components)\//.test(imported) ||
      (imported.startsWith("server/") && rankOf(imported) > rankOf(file))),
  "Model and format files are safe in a browser": (file, imported) =>
    BROWSER_SAFE.test(file) && /^(server\/|node:|pg$)/.test(imported) && !BROWSER_SAFE.test(imported),
  "Components import only model and format files from outside their own folders": (file, imported) =>
    file.startsWith("components/") && /^(server|app)\//.test(imported) && !BROWSER_SAFE.test(imported),
  "Pages reach the backend through server/main/published.ts": (file, imported) =>
    file.startsWith("app/") &&
    /^server\/(?!main\/published\.ts)/.test(imported) &&
    !BROWSER_SAFE.test(imported),
  "Only store files import Prisma": (file, imported) =>
    /^@prisma\/|\/store\/(prisma\.ts|generated\/)/.test(imported) && !STORE.test(file),
  "Only components/charts imports Recharts": (file, imported) =>
    imported.startsWith("recharts") && !file.startsWith("components/charts/"),
  "A watched server is reached through platform/connections": (file, imported) =>
    imported === "pg" && !STORE.test(file) && !/^server\/(platform|lab|demo)\//.test(file),
  "Only maintenance opens a session that can write": (file, imported) =>
    imported.endsWith("/connections/connect.ts") &&
    !/^server\/(platform\/connections|maintenance)\//.test(file),
};

const sources = ["app", "components", "server"]
  .flatMap(listFiles)
  .filter((file) => /(?<!\.test)\.tsx?$/.test(file) && !file.includes("/generated/"));
const faults = [];
for (const file of sources) {
  const text = read(file);
  for (const [, name = ""] of text.matchAll(
    /(?:\} from |^import \w+ from | as \w+ from |import\()"([^"]+)"/gm,
  )) {
    const imported = name.startsWith(".") ? join(dirname(file), name) : name.replace(/^@\//, "");
    for (const [rule, breaks] of Object.entries(RULES))
      if (breaks(file, imported)) faults.push(`${file} imports ${imported}. ${rule}.`);
  }
  if (/^import (?!type )[^;]*generated\/client\.ts"/m.test(text))
    faults.push(`${file} makes every command load Prisma's client. Take values from store/prisma.ts.`);
  if (file.startsWith("server/") && rankOf(file) < 0) faults.push(`${file} is in no listed feature.`);
}
for (const folder of new Set(sources.filter((file) => file.startsWith("server/")).map(dirname))) {
  const count = sources.filter((file) => dirname(file) === folder).length;
  if (count > MOST_FILES_IN_FOLDER) faults.push(`${folder} has ${count} source files. Split it.`);
}

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
