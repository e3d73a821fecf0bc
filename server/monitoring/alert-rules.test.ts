import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { METRICS } from "../../test/metrics.ts";
import { promtool } from "../../test/promtool.ts";
import { PACKAGE_ROOT } from "../platform/package.ts";

const pathOf = (name) => join(PACKAGE_ROOT, "deploy/prometheus", name);
const read = (name) => parse(readFileSync(pathOf(name), "utf8"));
const rules = read("leafwatch.rules.yml").groups.flatMap((group) => group.rules);
const { tests } = read("leafwatch.test.yml");

test.each([
  ["check rules --lint-fatal", "leafwatch.rules.yml"],
  ["check config --lint-fatal", "prometheus.yml"],
  ["test rules", "leafwatch.test.yml"],
])("promtool %s accepts %s", async (command, name) => {
  expect(await promtool([...command.split(" "), pathOf(name)])).toEqual({
    code: 0,
    output: expect.stringContaining("SUCCESS"),
  });
});

test("every rule is seen to fire in the rules' own tests", () => {
  const fired = tests.flatMap((one) => one.alert_rule_test).filter((one) => one.exp_alerts.length > 0);
  expect(new Set(fired.map(({ alertname }) => alertname))).toEqual(new Set(rules.map(({ alert }) => alert)));
});

test("the rules and their tests use only real metrics, with labels that these have", () => {
  const texts = [
    ...rules.map(({ expr }) => expr),
    ...tests.flatMap((one) => one.input_series.map(({ series }) => series)),
  ];
  const uses = texts.flatMap((text) => [...text.matchAll(/(leafwatch_\w+)(?:\{(.*?)\})?/g)]);
  expect(uses.length).toBeGreaterThan(rules.length);
  for (const [, name, selector = ""] of uses) {
    expect(Object.keys(METRICS)).toContain(name);
    for (const [, label] of selector.matchAll(/(\w+)[=!]/g))
      expect([...METRICS[name].labels, "instance"]).toContain(label);
  }
  for (const { expr, annotations } of rules) {
    for (const [, label] of annotations.summary.matchAll(/\$labels\.(\w+)/g))
      expect(METRICS[/leafwatch_\w+/.exec(expr)[0]].labels).toContain(label);
  }
});

test("the manual lists every metric and every rule", () => {
  const page = readFileSync(join(PACKAGE_ROOT, "docs/reference/monitoring.md"), "utf8");
  const listed = (pattern) => [...page.matchAll(pattern)].map(([, name]) => name);
  expect(listed(/^\| `((?:leafwatch|process)_\w+)`/gm).sort()).toEqual(Object.keys(METRICS).sort());
  expect(listed(/^\| `(Leafwatch\w+)`/gm)).toEqual(rules.map(({ alert }) => alert));
});
