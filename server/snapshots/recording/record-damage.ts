import { damageAsCheck, type PageDamage } from "../../catalog/model/damage.ts";
import { findDamagedIndex, saveTableDamage } from "../../catalog/store/damage.ts";
import { diagnoseCluster } from "../../findings/diagnose-cluster.ts";
import type { Services } from "../../platform/feature.ts";
import { type Claim, confirmClaim } from "../../runs/store/claims.ts";
import { indexDamaged } from "./events.ts";

export async function recordDamage(
  services: Services,
  claim: Claim,
  databaseId: number,
  damage: PageDamage,
): Promise<void> {
  const { serverId, serverName, kind } = claim;
  await services.store.db.$transaction(async (tx) => {
    await confirmClaim(tx, claim);
    if (damage.file === "table") return saveTableDamage(tx, databaseId, { ...damage, serverName });
    const indexId = await findDamagedIndex(tx, databaseId, damage);
    if (indexId === null) return;
    await indexDamaged.emit(
      services,
      tx,
      { indexId, serverId },
      damageAsCheck(damage, { serverId, serverName }),
    );
  });
  // A snapshot ends in a diagnosis anyway.
  if (kind !== "snapshot") await diagnoseCluster(services, serverId);
}
