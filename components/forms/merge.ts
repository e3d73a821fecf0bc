// A three-way merge of a form's draft: what the user saw, what they typed, and what is stored now.

/** A label, or a label with a way to word the value. */
type Field<Draft> = string | { label: string; show: (draft: Draft) => string };

export interface Fields<Draft> {
  /** By dotted path in the draft. An object that is named here is one field, as an amount is with its unit. */
  labels: Record<string, Field<Draft>>;
  /** Paths that only make sense together, and so are never mixed from two people's changes. */
  groups?: (drafts: Draft[]) => string[][];
}

export interface Edit<Draft> {
  /** The stored values that the user has seen. */
  seen: Draft;
  draft: Draft;
}

/** A field, or a group of them, that the user and someone else changed to different values. */
export interface Conflict {
  paths: string[];
  rows: { label: string; stored: string; typed: string }[];
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function valueAt(root: unknown, path: string): unknown {
  return path.split(".").reduce((parent, key) => (parent as Record<string, unknown> | null)?.[key], root);
}

function withValue(root: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  return { ...(root as object), [key]: withValue(valueAt(root, key), rest, value) };
}

function copy<Draft>(paths: string[], from: Draft, to: Draft): Draft {
  return paths.reduce((draft, path) => withValue(draft, path.split("."), valueAt(from, path)) as Draft, to);
}

function differ(paths: string[], a: unknown, b: unknown): boolean {
  return paths.some((path) => JSON.stringify(valueAt(a, path)) !== JSON.stringify(valueAt(b, path)));
}

/** Taken from the draft and not from the labels, so that a field without a label is merged too. */
function pathsOf(labels: object, value: unknown, path = ""): string[] {
  if (path in labels || !isRecord(value)) return [path];
  return Object.entries(value).flatMap(([key, inner]) =>
    pathsOf(labels, inner, path ? `${path}.${key}` : key),
  );
}

/** Each group, and each field that is in none. */
function unitsOf<Draft>(fields: Fields<Draft>, { seen, draft }: Edit<Draft>, stored: Draft): string[][] {
  const groups = fields.groups?.([seen, draft, stored]) ?? [];
  const units = new Map<unknown, string[]>();
  for (const path of pathsOf(fields.labels, draft)) {
    const key = groups.find((group) => group.some((prefix) => `${path}.`.startsWith(`${prefix}.`))) ?? path;
    units.set(key, [...(units.get(key) ?? []), path]);
  }
  return [...units.values()];
}

/** Takes the stored value of every field that the user has not changed. */
export function merge<Draft>(fields: Fields<Draft>, edit: Edit<Draft>, stored: Draft): Edit<Draft> {
  const settled = unitsOf(fields, edit, stored)
    .filter((paths) => !differ(paths, edit.draft, edit.seen) || !differ(paths, edit.draft, stored))
    .flat();
  return { seen: copy(settled, stored, edit.seen), draft: copy(settled, stored, edit.draft) };
}

function show<Draft>(field: Field<Draft>, draft: Draft, path: string): string {
  const parent = valueAt(draft, path.replace(/\.[^.]*$/, ""));
  // A draft keeps values for a section that is switched off, but they are not in force.
  if (isRecord(parent) && parent.isOn === false && !path.endsWith(".isOn")) return "Off";
  if (typeof field !== "string") return field.show(draft);
  const value = valueAt(draft, path);
  if (typeof value === "boolean") return value ? "On" : "Off";
  return String(value).trim() || "Empty";
}

export function conflictsOf<Draft>(fields: Fields<Draft>, edit: Edit<Draft>, stored: Draft): Conflict[] {
  const rowOf = (path: string): Conflict["rows"][number] => {
    const field = fields.labels[path] ?? path;
    const label = typeof field === "string" ? field : field.label;
    return { label, stored: show(field, stored, path), typed: show(field, edit.draft, path) };
  };
  return unitsOf(fields, edit, stored)
    .filter((paths) => differ(paths, stored, edit.seen) && differ(paths, stored, edit.draft))
    .map((paths) => ({ paths, rows: paths.filter((path) => differ([path], stored, edit.draft)).map(rowOf) }));
}

export type Choice = "stored" | "typed";

export function resolve<Draft>(
  edit: Edit<Draft>,
  stored: Draft,
  { paths }: Conflict,
  choice: Choice,
): Edit<Draft> {
  return {
    seen: copy(paths, stored, edit.seen),
    draft: choice === "stored" ? copy(paths, stored, edit.draft) : edit.draft,
  };
}

/** For a secret, which a conflict must not put on the screen. */
export function secret<Draft>(label: string, typed: (draft: Draft) => string): Field<Draft> {
  return { label, show: (draft) => (typed(draft) ? "A new one" : "Unchanged") };
}
