export const STORE_PARTS = [
  "snapshots",
  "roll-ups",
  "events",
  "page-maps",
  "runs",
  "alerts",
  "records",
  "current",
] as const;

export type StorePart = (typeof STORE_PARTS)[number];

/** The ETag of something that can be edited: a digest of its settings, and one of its secrets as they are stored. */
export function formatVersion(settingsDigest: string, secretsDigest: string): string {
  return `"${settingsDigest}.${secretsDigest}"`;
}

/** Secrets are never given back, so this is how a form learns that one was replaced. */
export function secretsPartOf(version: string | undefined): string {
  return /\.([0-9a-f]+)/.exec(version ?? "")?.[1] ?? "";
}
