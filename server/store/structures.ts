import type { Queries } from "../platform/store/store.ts";

export interface StructureChange {
  id: number;
  structure: string;
  /** Its stored definition no longer creates it. */
  isRedefined: boolean;
}

/** In one statement, since an upgrade of Leafwatch changes every structure. A redefined index is measured again. */
export async function saveStructures(tx: Queries, changes: StructureChange[]): Promise<void> {
  await tx.$executeRaw`
    WITH saved AS (
      UPDATE indexes i SET structure = given.structure, definition = CASE WHEN NOT "isRedefined" THEN i.definition END
      FROM json_to_recordset(${JSON.stringify(changes)}::json) AS given (id int, structure text, "isRedefined" boolean)
      WHERE i.id = given.id RETURNING i.id, "isRedefined"
    )
    UPDATE index_states SET change_mark = NULL WHERE index_id IN (SELECT id FROM saved WHERE "isRedefined")`;
}
