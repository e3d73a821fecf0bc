import { type BuildOption, buildOption, type Recall } from "../../catalog/model/recall.ts";
import { type Action, ROUTINE_SQL } from "../model.ts";
import type { Subject } from "../rules/subject.ts";
import { rebuild } from "./actions.ts";
import { literal } from "./sql-text.ts";

// The statements that raise a vector index's recall.

export type BuildOptions = Partial<Record<BuildOption, number>>;

/** `why` ends the purpose. */
export function raiseSetting(subject: Subject, recall: Recall, value: number, why: string): Action {
  const { settingName, quotedDatabase, databaseSetting, isSetForDatabase } = recall;
  const common = { ...ROUTINE_SQL, effect: "other", needsDecision: true, lock: "None." } as const;
  if (subject.applicationSetting)
    return {
      ...common,
      purpose: `Have the application run this in its sessions, and state the new value to Leafwatch. ${why}`,
      statement: `SET ${settingName} = ${value};`,
      undo: "Go back to the application's present value.",
      undoStatement: `SET ${settingName} = ${subject.applicationSetting};`,
    };
  // Until pgvector is loaded its settings are unknown, and only a superuser may store an unknown one.
  const load = `SELECT pg_catalog.pg_index_has_property(${literal(subject.structure.quotedName)}, 'index_scan');`;
  const alter = `${load}\nALTER DATABASE ${quotedDatabase}`;
  return {
    ...common,
    purpose: `Raise ${settingName} for the database's new sessions. ${why} The first statement only loads pgvector.`,
    statement: `${alter} SET ${settingName} = ${value};`,
    undo: "Restore the database's present value.",
    undoStatement: isSetForDatabase
      ? `${alter} SET ${settingName} = ${databaseSetting};`
      : `${alter} RESET ${settingName};`,
  };
}

/** A plain rebuild if the options are the index's own. */
export function rebuildWith(subject: Subject, wanted: BuildOptions): Action {
  const { quotedName, options } = subject.structure;
  const names = Object.keys(wanted) as BuildOption[];
  const plain = rebuild(subject);
  if (names.every((name) => wanted[name] === buildOption(options, name))) return plain;
  const list = (valueFor: (name: BuildOption) => number | undefined): string =>
    names.map((name) => `${name} = ${valueFor(name)}`).join(", ");
  const statements = (settings: string): string =>
    `ALTER INDEX ${quotedName} SET (${settings});\n${plain.statement}`;
  const { operation: _, ...manual } = plain;
  return {
    ...manual,
    needsDecision: true,
    purpose: `Rebuild the index with ${list((name) => wanted[name])}. This needs disk space for a second copy.`,
    statement: statements(list((name) => wanted[name])),
    lock: `ACCESS EXCLUSIVE on the index, briefly. Set lock_timeout first, so that queries do not queue behind it. Then ${plain.lock}`,
    undo: "Rebuild it with its present options.",
    undoStatement: statements(list((name) => buildOption(options, name))),
  };
}
