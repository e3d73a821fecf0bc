import type { Check, Source } from "../clusters/model.ts";
import { isUntested, majorOf } from "../platform/model/versions.ts";
import { type Capabilities, chooseScanner, type ExtensionName, isUsable } from "./capabilities.ts";
import { setupScript } from "./estimate/setup-script.ts";
import { LATER_FUNCTIONS, updateCheck } from "./extension-update.ts";

// What one database offers, and the commands that would unlock more. Leafwatch never runs them.

type Command = Check["commands"][number];

const WHERE_TO_INSTALL =
  "unpack the output of `leafwatch extension archive` on the database host, and run make there with the server's own pg_config";
const FUNCTIONS: Record<ExtensionName, string[]> = {
  leafwatch: [
    "leafwatch_btree",
    "leafwatch_pages",
    "leafwatch_pgstatindex(regclass, boolean)",
    "leafwatch_pgstathashindex(regclass, boolean)",
  ],
  pgstattuple: ["pgstatindex(regclass)", "pgstathashindex", "pgstatginindex"],
};

export function ok(topic: Check["topic"], summary: string): Check {
  return { topic, status: "ok", summary, fix: null, commands: [] };
}

export function warning(
  topic: Check["topic"],
  summary: string,
  fix: string | null,
  commands: Command[] = [],
): Check {
  return { topic, status: "warning", summary, fix, commands };
}

function statement(text: string): Command {
  return { language: "sql", text };
}

/** A row sample predicts a rebuild more closely than pgstattuple does. It counts where most tables allow one. */
export function bestSource(capabilities: Capabilities): Source {
  const scanned = chooseScanner(capabilities)?.source;
  return scanned !== "exact" && capabilities.readableTableShare > 0.5 ? "rows" : (scanned ?? "estimate");
}

const MEANWHILE: Partial<Record<Source, string>> = {
  rows: "Until then, row samples are used.",
  pgstattuple: "Until then, stock pgstattuple is used.",
};

/** Plain make, since a database host may lack Node.js. The path is Debian's. */
function installFiles({ versionNumber }: Capabilities): Command {
  const pgConfig = `/usr/lib/postgresql/${majorOf(versionNumber)}/bin/pg_config`;
  return { language: "shell", text: `sudo make install PG_CONFIG=${pgConfig}` };
}

function extensionCheck(capabilities: Capabilities): Check {
  const { leafwatch } = capabilities.extensions;
  const { versionNumber } = capabilities;
  const meanwhile = MEANWHILE[bestSource(capabilities)] ?? "Until then, figures are estimates.";
  if (leafwatch.fault) {
    const summary = `The leafwatch extension is created but cannot run: ${leafwatch.fault}.`;
    if (isUntested(versionNumber))
      return warning(
        "extension",
        summary,
        `Install it from a release of Leafwatch that supports PostgreSQL ${majorOf(versionNumber)}. ${meanwhile}`,
      );
    return warning("extension", summary, `Install its files again: ${WHERE_TO_INSTALL}. ${meanwhile}`, [
      installFiles(capabilities),
    ]);
  }
  if (leafwatch.schema !== null)
    return ok("extension", `The leafwatch extension is in schema ${leafwatch.quotedSchema}.`);
  const create = statement("CREATE EXTENSION leafwatch;");
  if (leafwatch.available !== false) {
    const summary = `The leafwatch extension is ${leafwatch.available ? "on the server, but " : ""}not created in this database.`;
    return warning("extension", summary, `Create it as a superuser. ${meanwhile}`, [create]);
  }
  if (isUntested(versionNumber))
    return warning(
      "extension",
      `The leafwatch extension is not installed, and has not been run on PostgreSQL ${majorOf(versionNumber)}.`,
      `Try it on a test server first, or wait for a release of Leafwatch that supports this version. ${meanwhile}`,
    );
  return warning(
    "extension",
    "The leafwatch extension, which samples large indexes and predicts rebuilds closely, is not installed.",
    `Install its files: ${WHERE_TO_INSTALL}. Then create it as a superuser. A managed service does not allow this. ${meanwhile}`,
    [installFiles(capabilities), create],
  );
}

/** The next step where no files can be installed. */
function stockCheck({ extensions: { leafwatch, pgstattuple } }: Capabilities): Check[] {
  if (pgstattuple.fault && !isUsable(leafwatch))
    return [
      warning("pgstattuple", `Stock pgstattuple is created but cannot run: ${pgstattuple.fault}.`, null),
    ];
  if (
    (leafwatch.available && !leafwatch.fault) ||
    pgstattuple.available === false ||
    pgstattuple.schema !== null
  )
    return [];
  const summary = `Stock pgstattuple is ${pgstattuple.available ? "on the server, but " : ""}not created in this database.`;
  const fix =
    "It measures density and fragmentation. Create it as a superuser, or as a managed service's admin.";
  return [warning("pgstattuple", summary, fix, [statement("CREATE EXTENSION pgstattuple;")])];
}

function missingGrants(capabilities: Capabilities, name: ExtensionName | undefined): Command[] {
  const { quotedRole, mayScanTables } = capabilities;
  const extension = name && capabilities.extensions[name];
  const grants: string[] = [];
  if (!mayScanTables && !extension?.mayExecute) grants.push(`GRANT pg_monitor TO ${quotedRole};`);
  if (extension && !extension.mayUseSchema)
    grants.push(`GRANT USAGE ON SCHEMA ${extension.quotedSchema} TO ${quotedRole};`);
  if (name && extension && mayScanTables && !extension.mayExecute) {
    const later = name === "leafwatch" && extension.version !== "1.0" ? LATER_FUNCTIONS : [];
    const functions = [...FUNCTIONS[name], ...later]
      .map((one) => `${extension.quotedSchema}.${one}`)
      .join(", ");
    grants.push(`GRANT EXECUTE ON FUNCTION ${functions} TO ${quotedRole};`);
  }
  return grants.map(statement);
}

function privilegeCheck(capabilities: Capabilities): Check {
  const created = (["leafwatch", "pgstattuple"] as const).find(
    (name) => capabilities.extensions[name].schema !== null,
  );
  const grants = missingGrants(capabilities, created);
  if (grants.length === 0) return ok("privileges", `Role ${capabilities.quotedRole} may scan indexes.`);
  const summary = `Role ${capabilities.quotedRole} may not call the functions that scan indexes.`;
  return warning(
    "privileges",
    summary,
    "Run this as a superuser. It grants no right to read any table.",
    grants,
  );
}

function rowsCheck({ extensions, readableTableShare, quotedRole }: Capabilities): Check[] {
  if (isUsable(extensions.leafwatch)) return [];
  if (readableTableShare === 1)
    return [
      ok("rows", `Role ${quotedRole} may read the tables, so row samples measure them and their indexes.`),
    ];
  return [
    warning(
      "rows",
      `Role ${quotedRole} may not read ${readableTableShare > 0 ? "some of " : ""}the tables. A row sample would measure their bloat and that of their indexes, with no extension.`,
      "Run this as a superuser, or as a managed service's admin. It lets the role read every table in every database of the server, though not past row security, and write none. Leafwatch fetches only counts and widths, never a value. GRANT SELECT on chosen tables works too.",
      [statement(`GRANT pg_read_all_data TO ${quotedRole};`)],
    ),
  ];
}

function statisticsCheck(capabilities: Capabilities): Check[] {
  const { extensions, statistics, readsAllStatistics, readableTableShare, quotedRole } = capabilities;
  if (isUsable(extensions.leafwatch)) return [];
  if (statistics === "function" || readsAllStatistics || readableTableShare === 1)
    return [ok("statistics", "Estimates can use column statistics.")];
  return [
    warning(
      "statistics",
      `Role ${quotedRole} cannot read column statistics, so many estimates are rough or unknown.`,
      "Run this as the tables' owner or an admin. The function that it creates returns widths and counts, never values.",
      [statement(setupScript(quotedRole))],
    ),
  ];
}

export function sourceChecks(capabilities: Capabilities): Check[] {
  return [
    ...rowsCheck(capabilities),
    ...stockCheck(capabilities),
    extensionCheck(capabilities),
    ...updateCheck(capabilities),
    privilegeCheck(capabilities),
    ...statisticsCheck(capabilities),
  ];
}
