import { z } from "zod";
import { budgetInput } from "../../server/clusters/model.ts";
import { FEATURES } from "../../server/features.ts";
import { program } from "../../server/main/program.ts";
import { SETTINGS } from "../../server/main/settings-help.ts";
import { limitsInput, policyInput } from "../../server/maintenance/model/settings.ts";
import { markdownTable } from "../../server/platform/format/markup.ts";
import { formatBytes } from "../../server/platform/format/quantities.ts";
import { describeApi } from "../../server/platform/http/openapi.ts";
import { groupBy } from "../../server/platform/model/grouping.ts";
import { PROBLEM_STATUS } from "../../server/platform/model/problem.ts";
import { DEFAULT_THRESHOLDS, thresholdsInput } from "../../server/thresholds/model.ts";
import { METRICS } from "../metrics.ts";

// The parts of the manual that are made from the code. `npm run docs` writes them into their pages.

const code = (text) => `\`${text}\``;
const codes = (names) => names.map(code).join(", ");

function commands(command = program, name = "leafwatch") {
  if (command.commands.length > 0)
    return command.commands.map((child) => commands(child, `${name} ${child.name()}`)).join("\n\n");
  const help = command.createHelp();
  const rows = [
    ...command.registeredArguments.map((one) => [
      code(one.required ? `<${one.name()}>` : `[${one.name()}]`),
      one.description,
    ]),
    ...command.options.map((one) => [code(one.flags), help.optionDescription(one)]),
  ];
  const summary = command.description().replace(/^./, (letter) => letter.toUpperCase());
  const options = rows.length > 0 ? `\n\n${markdownTable(["Takes", "Meaning"], rows)}` : "";
  return `### ${code(name)}\n\n${summary}.${options}`;
}

function fields(schema, defaults = {}) {
  const { properties, required = [] } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  const shown = (name, value) => {
    if (required.includes(name)) return "Required";
    if (value === null || value.length === 0) return "None";
    return name.endsWith("Bytes") ? formatBytes(value).replace(/\.0+ /, " ") : value.toLocaleString("en-US");
  };
  const rows = Object.entries(properties).map(([name, field]) => [
    code(name),
    shown(name, defaults[name] ?? field.default),
    field.description,
  ]);
  return markdownTable(["Name", "Default", "Meaning"], rows);
}

const ENDPOINTS = FEATURES.flatMap(({ title, endpoints = {} }) =>
  Object.values(endpoints).map((endpoint) => ({ title, ...endpoint })),
);
const { paths } = describeApi(FEATURES);

const shortPath = ({ path, isAtRoot }) => (isAtRoot ? path : path.replace("/api/v1", ""));

function parameters({ method, path }, ...leftOut) {
  const declared = paths[path][method.toLowerCase()].parameters;
  return codes(
    declared.flatMap((one) => (one.in === "query" && !leftOut.includes(one.name) ? one.name : [])),
  );
}

function routes() {
  const listed = ENDPOINTS.filter(({ sheet }) => !sheet);
  const sections = [...groupBy(listed, ({ title }) => title)].map(([title, endpoints]) => {
    const rows = endpoints.map((one) => [
      code(`${one.method} ${shortPath(one)}`),
      one.role,
      one.summary,
      parameters(one, "limit", "offset"),
    ]);
    return `### ${title}\n\n${markdownTable(["Route", "Role", "Does", "Parameters"], rows)}`;
  });
  return sections.join("\n\n");
}

function exportColumns() {
  const rows = ENDPOINTS.filter(({ sheet }) => sheet).map((one) => [
    code(shortPath(one)),
    one.summary,
    parameters(one, "format"),
    code(one.sheet.columns.join(",")),
  ]);
  return markdownTable(["Route", "Does", "Filters", "CSV columns"], rows);
}

function metrics() {
  const rows = Object.entries(METRICS).map(([name, one]) => [
    code(name),
    one.type,
    codes(one.labels),
    one.help,
  ]);
  return markdownTable(["Metric", "Type", "Labels", "Meaning"], rows);
}

const pairs = (header, record) =>
  markdownTable(
    header,
    Object.entries(record).map(([name, value]) => [code(name), String(value)]),
  );

const GENERATORS = {
  commands,
  routes,
  exports: exportColumns,
  metrics,
  settings: () => pairs(["Setting", "Meaning"], SETTINGS),
  failures: () => pairs(["Code", "Status"], PROBLEM_STATUS),
  thresholds: () => fields(thresholdsInput, DEFAULT_THRESHOLDS),
  budget: () => fields(budgetInput),
  limits: () => fields(limitsInput),
  policy: () => fields(policyInput),
};

export const GENERATED_NAMES = Object.keys(GENERATORS);
export const GENERATED_PART = /(<!-- generated: (\w+) -->\n).*?(<!-- end -->)/gs;

export function regenerate(page) {
  return page.replace(GENERATED_PART, (_, start, name, end) => `${start}\n${GENERATORS[name]()}\n\n${end}`);
}
