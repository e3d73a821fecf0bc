import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ALERT_KINDS } from "../../server/alerts/model/alert.ts";
import { FINDING_KINDS } from "../../server/findings/model.ts";
import { SETTINGS } from "../../server/main/settings-help.ts";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";
import { settingNames } from "../releases/public-names.ts";
import { GENERATED_NAMES, GENERATED_PART, regenerate } from "./generated.ts";

const pathOf = (page) => join(PACKAGE_ROOT, page);
const read = (page) => readFileSync(pathOf(page), "utf8");
const withoutListings = (text) => text.replace(/^ *```.*?^ *```/gms, "");
const generatedIn = (page) => [...read(page).matchAll(GENERATED_PART)].map(([, , name]) => name);

const PAGES = [
  ...readdirSync(PACKAGE_ROOT),
  ...readdirSync(pathOf("docs"), { recursive: true }).map((file) => `docs/${file}`),
  "extension/README.md",
].filter((file) => file.endsWith(".md"));

test.each(PAGES.filter((page) => generatedIn(page).length > 0))(
  "%s matches the code; if not, run `npm run docs`",
  (page) => expect(regenerate(read(page))).toMatchFileSnapshot(pathOf(page)),
);

test("every generated part is on one page", () => {
  expect(PAGES.flatMap(generatedIn).sort()).toEqual([...GENERATED_NAMES].sort());
});

test("every setting that the code reads is described", () => {
  expect(new Set(Object.keys(SETTINGS).map((name) => `setting ${name}`))).toEqual(new Set(settingNames()));
});

test.each([
  ["docs/reference/findings.md", FINDING_KINDS],
  ["docs/reference/alerts.md", ALERT_KINDS],
])("%s explains every kind, and no other", (page, kinds) => {
  const [section] = /^## Kinds$.*?^## /ms.exec(read(page));
  expect([...section.matchAll(/^\| `([\w-]+)` +\|/gm)].map(([, kind]) => kind)).toEqual(kinds);
});

/** As GitHub makes them, apart from the numbers that it adds to repeated headings. */
function anchorsOf(page) {
  const headings = withoutListings(read(page)).match(/(?<=^#+ ).+/gm);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function linksOf(page) {
  return [...withoutListings(read(page)).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g)].map(
    ([, file, anchor]) => ({ page, target: file ? join(dirname(page), file) : page, anchor }),
  );
}

test("every relative link leads to a file, and to a heading in it", () => {
  const isBroken = ({ target, anchor }) =>
    !existsSync(pathOf(target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  expect(PAGES.flatMap(linksOf).filter(isBroken)).toEqual([]);
});

test("every page and picture under docs/ is linked to", () => {
  const links = PAGES.flatMap(linksOf).filter(({ page, target }) => page !== target);
  const linked = new Set(links.map(({ target }) => target));
  const files = readdirSync(pathOf("docs"), { recursive: true }).filter((file) => /\.\w+$/.test(file));
  expect(files.filter((file) => !linked.has(`docs/${file}`))).toEqual([]);
});
