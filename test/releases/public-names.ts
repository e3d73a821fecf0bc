import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { FEATURES } from "../../server/features.ts";
import { program } from "../../server/main/program.ts";
import { describeApi } from "../../server/platform/http/openapi.ts";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";
import { runCommand } from "../command.ts";
import { bloatedDatabase } from "../operations.ts";

// Each function lists one kind of name that programs can depend on, as the product has it now.

/** Ends the line of something that a caller must give. */
export const REQUIRED = " (required)";

export function commandNames(command = program, name = "command leafwatch") {
  const choices = (prefix, { argChoices = [] }) => argChoices.map((choice) => `${prefix} ${choice}`);
  return [
    name,
    ...command.registeredArguments.flatMap(({ required }, at) => [
      `${name} argument-${at + 1}`,
      ...(required ? [`${name} argument-${at + 1}${REQUIRED}`] : []),
    ]),
    ...command.options.flatMap((option) =>
      [option.long, option.short]
        .filter(Boolean)
        .flatMap((flag) => [
          `${name} ${flag}`,
          ...choices(`${name} ${flag}`, option),
          ...(option.mandatory ? [`${name} ${flag}${REQUIRED}`] : []),
        ]),
    ),
    ...command.commands.flatMap((child) => commandNames(child, `${name} ${child.name()}`)),
  ];
}

export function settingNames() {
  const folder = join(PACKAGE_ROOT, "server");
  return readdirSync(folder, { recursive: true })
    .filter((file) => /(?<!\.test)\.ts$/.test(file))
    .flatMap((file) => [
      ...readFileSync(join(folder, file), "utf8").matchAll(
        /(?:env\.|\(.*")(LEAFWATCH_\w+)(?=[^\w ]| [|?&])/g,
      ),
    ])
    .map(([, name]) => `setting ${name}`);
}

const { paths, components } = describeApi(FEATURES);

/** A field is named by its route and its path. The names of the document's schemas are ours to change. */
function schemaNames(name, schema, isInput, within = []) {
  if (typeof schema !== "object") return [];
  // A tree, such as a table's partitions, has the same fields at each level.
  if (within.includes(schema.$ref)) return [];
  if (schema.$ref)
    return schemaNames(name, components.schemas[schema.$ref.split("/").at(-1)], isInput, [
      ...within,
      schema.$ref,
    ]);
  const inner = (suffix, part) => schemaNames(name + suffix, part, isInput, within);
  const values = schema.enum ?? ("const" in schema ? [schema.const] : null);
  const kinds = values?.map((value) => JSON.stringify(value)) ?? [schema.type ?? []].flat();
  return [
    ...kinds.map((kind) => `${name}: ${kind}`),
    ...(isInput ? (schema.required ?? []) : []).map((field) => `${name} .${field}${REQUIRED}`),
    ...Object.entries(schema.properties ?? {}).flatMap(([field, part]) => inner(` .${field}`, part)),
    ...[schema.items ?? [], schema.prefixItems ?? []].flat().flatMap((part) => inner("[]", part)),
    ...inner("{}", schema.additionalProperties),
    ...[schema.anyOf ?? [], schema.oneOf ?? [], schema.allOf ?? []].flat().flatMap((part) => inner("", part)),
  ];
}

export function apiNames() {
  const json = (part) => part?.content?.["application/json"]?.schema;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, { operationId, parameters, requestBody, responses }]) => {
      const name = `route ${method.toUpperCase()} ${path}`;
      const [[status, success]] = Object.entries(responses);
      return [
        name,
        `${name} is ${operationId}, and answers ${status}`,
        ...parameters
          .filter((one) => one.in === "query")
          .flatMap((one) => [
            ...schemaNames(`${name} ?${one.name}`, one.schema, true),
            ...(one.required ? [`${name} ?${one.name}${REQUIRED}`] : []),
          ]),
        ...schemaNames(`${name} body`, json(requestBody), true),
        ...schemaNames(`${name} answer`, json(success), false),
      ];
    }),
  );
  return [...routes, ...schemaNames("route failure", json(components.responses.Failure), false)];
}

export async function exportNames({ read }) {
  const names = [];
  for (const [path, { get }] of Object.entries(paths)) {
    if (!get?.responses[200]?.content["text/csv"]) continue;
    const [header] = (await (await read(path, { format: "csv" })).text()).split(/\r?\n/);
    names.push(
      ...header.split(",").map((column, at) => `column ${path} ${String(at + 1).padStart(2, "0")} ${column}`),
    );
  }
  return names;
}

export async function metricNames({ read, product, store }) {
  // A paused server has fewer metrics.
  await store.query(`UPDATE leafwatch.servers SET paused = false, next_snapshot_at = now() + interval '1 day',
    schedule = '{"kind": "interval", "seconds": 86400}'`);
  const text = await (await read("/metrics")).text();
  const probes = [];
  for (const path of ["/healthz", "/readyz"])
    if ((await fetch(product.url + path)).ok) probes.push(`route GET ${path}`);
  return [
    ...probes,
    ...[...text.matchAll(/^# TYPE (leafwatch_\w+) (\w+)/gm)].map(
      ([, name, type]) => `metric ${name}: ${type}`,
    ),
    ...[...text.matchAll(/^(leafwatch_\w+)\{(.*)\}/gm)].flatMap(([, name, labels]) =>
      [...labels.matchAll(/(\w+)="(?:\\.|[^"\\])*"/g)].map(([, label]) => `metric ${name} {${label}}`),
    ),
  ];
}

export async function sqlNames({ server }) {
  const database = await server.createDatabase();
  const rows = await database.query(`CREATE EXTENSION leafwatch; LOAD 'leafwatch';
    SELECT format('function %s %s %s %s %s', proname, CASE mode WHEN 'i' THEN 'takes' ELSE 'gives' END,
        lpad(row_number() OVER (PARTITION BY p.oid, mode = 'i' ORDER BY place)::text, 2, '0'), name, type::regtype) AS line
      FROM pg_proc p, unnest(proargnames, proargmodes, coalesce(proallargtypes, proargtypes::oid[])) WITH ORDINALITY AS a (name, given, type, place),
        coalesce(given, 'i') AS mode WHERE pronamespace = 'public'::regnamespace
    UNION ALL SELECT 'function ' || proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace
    UNION ALL SELECT 'parameter ' || name FROM pg_settings WHERE starts_with(name, 'leafwatch.')`);
  return rows.map(({ line }) => line);
}

function fieldNames(name, value) {
  if (Array.isArray(value)) return value.flatMap((item) => fieldNames(`${name}[]`, item));
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([field, part]) => [
    `${name} .${field}`,
    ...fieldNames(`${name} .${field}`, part),
  ]);
}

export async function outputNames({ server, env }) {
  const { url } = await bloatedDatabase(server);
  const small = ["--threshold", "bloatBytes=100000", "--threshold", "tinyBytes=50000"];
  const calls = {
    scan: [url, ...small],
    check: [url, ...small],
    plan: [url, ...small, "--free", "100%"],
    rebuild: [url, "--index", "t_k", "--limit", "minFreeBytes=0", "--yes"],
    doctor: ["--no-servers"],
    "servers list": [],
    "users list": [],
    "tokens list": [],
  };
  const names = [];
  for (const [name, given] of Object.entries(calls)) {
    const { stdout } = await runCommand([...name.split(" "), ...given, "--format", "json"], env);
    names.push(...fieldNames(`output ${name}`, JSON.parse(stdout)));
  }
  return names;
}

export function webhookNames(body) {
  return fieldNames("webhook", JSON.parse(body));
}
