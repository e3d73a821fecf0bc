import { readOne, type Session } from "../platform/connections/session.ts";
import { sql } from "../platform/connections/sql.ts";

/** Null if the index has been dropped. It takes no lock. */
export async function readFileNode(session: Session, oid: number): Promise<number | null> {
  const statement = sql`SELECT pg_relation_filenode(${oid}::oid) AS "fileNode"`;
  return (await readOne<{ fileNode: number | null }>(session, statement)).fileNode;
}
