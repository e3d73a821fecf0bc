import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseSync, Visitor } from "rolldown/utils";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../server/platform/package.ts";

// One thing has one name, on the screens and in the terminal, alerts, the report and the manual.
const RETIRED = [
  [/\brebuild gains?\b|\bleast gain\b|\bwaste\b/i, "bloat"],
  [/\bat stake\b/i, "reclaimable"],
  [/\b(gives?|gave|given|giving) (\w+ )?back\b/i, "bloat, reclaimable or reclaimed"],
  [/\bdead rows?\b/i, "dead tuples"],
  [/\bfill factors?\b/i, "fillfactor"],
  [/\b(dead|sparse) leaves\b/i, "leaf pages"],
  [/\bfirst keys of\b/i, "covered by"],
  [/\bneeds nothing now\b/i, "no bloat found"],
  [/\bscan time\b/i, "measured in"],
  [/\bbuffer states?\b/i, "cache state"],
] as const;

function faultsIn(text: string): string[] {
  const line = text.replace(/\s+/g, " ");
  return RETIRED.flatMap(([pattern, instead]) => {
    const found = pattern.exec(line);
    return found ? `"${found[0]}": say ${instead}` : [];
  });
}

/** Strings and JSX text. A lone word in lower case is a name for programs, such as a value in a URL. */
function textsOf(path: string, source: string): string[] {
  const texts: string[] = [];
  new Visitor({
    Literal: ({ value }) => void (typeof value === "string" && texts.push(value)),
    TemplateElement: ({ value }) => void texts.push(value.raw),
    JSXText: ({ value }) => void texts.push(value),
  }).visit(parseSync(path, source).program);
  return texts.filter((text) => !/^[a-z@.][\w./@-]*$/.test(text));
}

function filesIn(folders: string[], pattern: RegExp): string[] {
  return folders
    .flatMap((folder) =>
      readdirSync(join(PACKAGE_ROOT, folder), { recursive: true }).map((name) => `${folder}/${name}`),
    )
    .filter((path) => pattern.test(path) && !/\.test\.|\/generated\//.test(path));
}

function read(path: string): string {
  return readFileSync(join(PACKAGE_ROOT, path), "utf8");
}

test("retired words are found in strings, templates and JSX, but not in names or comments", () => {
  const source = `// at stake
    const waste = f("waste", "Waste", \`It gave back \${n}\`, <p>dead
      rows</p>);`;
  expect(textsOf("sample.tsx", source).flatMap(faultsIn)).toEqual([
    '"Waste": say bloat',
    '"gave back": say bloat, reclaimable or reclaimed',
    '"dead rows": say dead tuples',
  ]);
});

test("no text in the product uses a retired word", () => {
  const faults = filesIn(["app", "components", "server"], /\.tsx?$/).flatMap((path) => {
    const source = read(path);
    // Parsing is the slow part, and most files have none of the words anywhere.
    if (faultsIn(source).length === 0) return [];
    return textsOf(path, source).flatMap((text) => faultsIn(text).map((fault) => `${path}: ${fault}`));
  });
  expect(faults).toEqual([]);
});

test("no page of the manual uses a retired word, apart from names in backquotes", () => {
  const faults = ["README.md", ...filesIn(["docs"], /\.md$/)].flatMap((path) =>
    faultsIn(read(path).replace(/(?<!`)`[^`\n]+`(?!`)/g, "code")).map((fault) => `${path}: ${fault}`),
  );
  expect(faults).toEqual([]);
});
