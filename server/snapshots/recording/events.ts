import { defineEvent } from "../../platform/feature.ts";
import type { Queries } from "../../platform/store/store.ts";

/**
 * A listing of this server has shown that a collation changed under these indexes, unique ones first. It is emitted
 * once for each change, in the listing's transaction. The server may be a standby that is not scanned.
 */
export const collationChanged = defineEvent<[tx: Queries, serverId: number, indexIds: number[]]>();
