import { createHash } from "node:crypto";
import type { Queries } from "../../platform/store/store.ts";

/** 48 bits, which JSON carries exactly. */
function caveatId(text: string): number {
  return createHash("sha256").update(text).digest().readUIntBE(0, 6);
}

/** Gives their ids by text. They go in by id, so that two writers cannot wait for each other. */
export async function saveCaveats(
  tx: Queries,
  texts: (string | null)[],
): Promise<Map<string | null, number>> {
  const rows = [...new Set(texts)].flatMap((text) => (text === null ? [] : { id: caveatId(text), text }));
  if (rows.length > 0)
    await tx.caveat.createMany({ data: rows.sort((a, b) => a.id - b.id), skipDuplicates: true });
  return new Map(rows.map(({ id, text }) => [text, id]));
}

export async function readCaveats(
  db: Queries,
  ids: (number | undefined)[],
): Promise<Map<number | undefined, string>> {
  const wanted = [...new Set(ids)].filter((id) => id !== undefined);
  const rows = wanted.length > 0 ? await db.caveat.findMany({ where: { id: { in: wanted } } }) : [];
  return new Map(rows.map(({ id, text }) => [Number(id), text]));
}
