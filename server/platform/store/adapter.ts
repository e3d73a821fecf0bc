import { PrismaPg } from "@prisma/adapter-pg";
import pLimit from "p-limit";

/** Prisma reads a row's relations all at once, and node-postgres deprecates queuing them on a transaction's connection. */
export class StoreAdapter extends PrismaPg {
  override async connect(): ReturnType<PrismaPg["connect"]> {
    const adapter = await super.connect();
    const start = adapter.startTransaction.bind(adapter);
    adapter.startTransaction = async (isolationLevel) => {
      const tx = await start(isolationLevel);
      const inTurn = pLimit(1);
      const [queryRaw, executeRaw] = [tx.queryRaw.bind(tx), tx.executeRaw.bind(tx)];
      tx.queryRaw = (query) => inTurn(queryRaw, query);
      tx.executeRaw = (query) => inTurn(executeRaw, query);
      return tx;
    };
    return adapter;
  }
}
