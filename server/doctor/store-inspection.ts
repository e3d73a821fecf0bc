import pTimeout from "p-timeout";
import { readStoreBytes, readStoreFacts, type StoreFacts } from "../monitoring/store.ts";
import { formatBytes } from "../platform/format/quantities.ts";
import { formatSpan } from "../platform/format/times.ts";
import {
  findRunningStore,
  hasServer,
  type Reached,
  reachStore,
  type StoreHome,
} from "../platform/store/home.ts";
import { connectStore, openingProblem, type Store } from "../platform/store/store.ts";
import { newerStore, readStoreVersion, requireUnicode, type SchemaState } from "../platform/store/version.ts";
import { showProgress } from "../platform/terminal/terminal.ts";
import { type DoctorCheck, failed, failure, inTime, ok, skipped, warning } from "./checks.ts";

/** Leafwatch goes by the store's clock, but logs and certificates go by this machine's. */
const MOST_SKEW_MS = 10_000;
const CLOSE_MS = 2000;

interface Opened {
  found: DoctorCheck[];
  /** Null unless this release can read its tables. */
  store: Store | null;
}

function judgeServer(facts: StoreFacts, { databaseUrl }: StoreHome, sizeBytes: number): DoctorCheck {
  const { version, database, role, isWritable } = facts;
  const place = databaseUrl ? `database "${database}", as "${role}"` : "the private cluster";
  const summary = `PostgreSQL ${version}, ${place}. Leafwatch's tables take ${formatBytes(sizeBytes)}.`;
  if (isWritable) return ok("store", summary);
  const fix = "Point LEAFWATCH_DATABASE_URL at the primary, and turn default_transaction_read_only off.";
  return failed("store", `It is read-only. ${summary}`, fix);
}

function judgeVersion(state: SchemaState, { mayCreate, database, role }: StoreFacts): DoctorCheck {
  if (state === "current") return ok("store-version", "Its schema is up to date.");
  if (state === "newer") return failure("store-version", newerStore());
  if (state === "older") {
    const fix = "Run `leafwatch backup`, and then start Leafwatch, which upgrades it.";
    return warning("store-version", "Its schema is from an earlier release.", fix);
  }
  if (mayCreate) return ok("store-version", "It is empty. The first start creates the tables.");
  const summary = `It is empty, and "${role}" may not create schemas in "${database}".`;
  return failed(
    "store-version",
    summary,
    "Make that role the database's owner, or grant it CREATE on the database.",
  );
}

/** The store read its clock at some moment between the two readings of ours. */
export function judgeClock(storeMs: number, beforeMs: number, afterMs: number): DoctorCheck {
  const skewMs = Math.max(beforeMs - storeMs, storeMs - afterMs);
  if (skewMs <= MOST_SKEW_MS) return ok("clock", "The store's clock agrees with this machine's.");
  const summary = `The store's clock is ${formatSpan(skewMs)} ${storeMs > afterMs ? "ahead of" : "behind"} this machine's.`;
  return warning("clock", summary, "Keep both on time with NTP.");
}

/** Reaches the store without creating or upgrading it. A private cluster that is down runs until `close`. */
export class StoreInspection {
  #reaching: Promise<Reached> | null = null;
  #store: Store | null = null;
  #isClosed = false;

  async open(home: StoreHome, mayStart: boolean): Promise<Opened> {
    const without = (check: DoctorCheck): Opened => ({ found: [check], store: null });
    try {
      if (!hasServer(home))
        return without(skipped("store", "There is none yet. The first start creates it."));
      const canReach = mayStart || (await findRunningStore(home)) !== null;
      if (!canReach || this.#isClosed)
        return without(
          skipped(
            "store",
            "The private cluster is down, and is not started until the problems above are fixed.",
          ),
        );
      this.#reaching = reachStore(home, showProgress);
      return await inTime(this.#reaching.then((reached) => this.#read(reached, home)));
    } catch (error) {
      return without(failure("store", error));
    }
  }

  async #read({ location }: Reached, home: StoreHome): Promise<Opened> {
    const store = await connectStore(location);
    this.#store = store;
    try {
      await requireUnicode(store.pool);
      const { state } = await readStoreVersion(store.pool);
      const beforeMs = Date.now();
      const facts = await readStoreFacts(store.db);
      const clock = home.databaseUrl ? [judgeClock(facts.nowMs, beforeMs, Date.now())] : [];
      return {
        found: [
          judgeServer(facts, home, await readStoreBytes(store.db)),
          judgeVersion(state, facts),
          ...clock,
        ],
        store: state === "current" ? store : null,
      };
    } catch (error) {
      throw openingProblem(error, location);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const reached = await this.#reaching?.catch(() => null);
    if (this.#store) await pTimeout(this.#store.close(), { milliseconds: CLOSE_MS, message: false });
    await reached?.leave();
  }
}
