import { createHash } from "node:crypto";
import { formatVersion } from "./model.ts";
import type { Queries } from "./store.ts";

/** What the ETag of some settings covers. */
export interface Versioned {
  /** Only what a user sets, so that a snapshot or a delivery does not make a save fail. */
  settings: (db: Queries, id: number) => Promise<unknown>;
  /** Encrypted, or salted and hashed, so their digest is of no use for guessing. */
  secrets?: (db: Queries, id: number) => Promise<unknown>;
  /** The lock that all its writers take, where a command or another route can change it too. */
  lock?: (tx: Queries, id: number) => Promise<void>;
}

export function columns<Name extends string>(...names: Name[]): Record<Name, true> {
  return Object.fromEntries(names.map((name) => [name, true])) as Record<Name, true>;
}

function digest(value: unknown): string {
  const text = JSON.stringify(value ?? null, (_, inner) =>
    typeof inner === "bigint" ? String(inner) : inner,
  );
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

export async function readVersion(db: Queries, entry: Versioned, id: number): Promise<string> {
  return formatVersion(digest(await entry.settings(db, id)), digest(await entry.secrets?.(db, id)));
}

/** Makes other saves of the same settings wait until the transaction ends. */
export async function lockVersion(tx: Queries, path: string, { lock }: Versioned, id: number): Promise<void> {
  await (lock ? lock(tx, id) : tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtext(${path}), ${id}::int)`);
}
