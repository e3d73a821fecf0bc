import { FINDINGS_WITH_SUBJECT, IS_SUBJECT_DROPPED } from "../../findings/store/findings.ts";
import { Problem } from "../../platform/model/problem.ts";
import type { Prisma } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { AlertKind, NewSilence, Silence } from "../model/alert.ts";

const include = { server: { select: { name: true } } } as const;

function toSilence({ server, ...row }: Prisma.AlertSilenceGetPayload<{ include: typeof include }>): Silence {
  return {
    ...row,
    kind: row.kind as AlertKind | null,
    serverName: server?.name ?? null,
    until: row.until.toISOString(),
    createdAt: row.createdAt.toISOString(),
  };
}

export async function silencesInForce(db: Queries): Promise<Silence[]> {
  const where = { until: { gt: new Date() } };
  const orderBy = [{ until: "asc" as const }, { id: "asc" as const }];
  return (await db.alertSilence.findMany({ where, include, orderBy })).map(toSilence);
}

export async function insertSilence(tx: Queries, silence: NewSilence, actor: string): Promise<Silence> {
  const data = { ...silence, until: new Date(silence.until), actor, createdAt: new Date() };
  return toSilence(await tx.alertSilence.create({ data, include }));
}

export async function deleteSilence(tx: Queries, id: number): Promise<Silence> {
  const row = await tx.alertSilence.findUnique({ where: { id }, include });
  if (!row) throw new Problem("not-found", `There is no silence ${id}.`, { fix: "It may have been ended." });
  await tx.alertSilence.deleteMany({ where: { id } });
  return toSilence(row);
}

// What a new silence is checked against.

interface SilenceTarget {
  id: number;
  clusterId: number;
  tags: string[];
  clusterTags: string[];
}

export function readSilenceTargets(db: Queries): Promise<SilenceTarget[]> {
  return db.$queryRaw`SELECT id, cluster_id AS "clusterId", tags,
    ARRAY(SELECT unnest(tags) FROM servers WHERE cluster_id = v.cluster_id) AS "clusterTags" FROM servers v`;
}

/** Whether a pattern fits an index, or a table or a database that has had a finding. */
export async function hasSubjectLike(db: Queries, clusterIds: number[], pattern: string): Promise<boolean> {
  const like = pattern
    .replace(/[\\%_]/g, "\\$&")
    .replaceAll("*", "%")
    .replaceAll("?", "_");
  const rows = await db.$queryRaw<unknown[]>`
    SELECT 1 FROM (
      SELECT database_id, schema_name, name FROM indexes WHERE dropped_at IS NULL
      UNION ALL SELECT d.id, t.schema_name, coalesce(t.name, d.name) FROM ${FINDINGS_WITH_SUBJECT}
      WHERE f.index_id IS NULL AND NOT ${IS_SUBJECT_DROPPED}
    ) AS s JOIN databases d ON d.id = s.database_id
    WHERE d.cluster_id = ANY (${clusterIds}::int[]) AND d.is_watched
      AND (s.name LIKE ${like} OR s.schema_name || '.' || s.name LIKE ${like}) LIMIT 1`;
  return rows.length > 0;
}
