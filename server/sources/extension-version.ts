import type { Session } from "../platform/connections/session.ts";
import { sql } from "../platform/connections/sql.ts";

export interface ExtensionVersions {
  /** In this database. */
  created: string;
  /** Of the files on the server. Null if they are gone. */
  installed: string | null;
}

/** Null unless our extension was created in the session's database. */
export async function readExtensionVersions(session: Session): Promise<ExtensionVersions | null> {
  const [versions] = await session.read<ExtensionVersions>(
    sql`SELECT extversion AS created, default_version AS installed
      FROM pg_extension LEFT JOIN pg_available_extensions ON name = extname WHERE extname = 'leafwatch'`,
  );
  return versions ?? null;
}
