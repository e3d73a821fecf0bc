import type { Diagnosis } from "../../findings/model.ts";
import type { Subject, TableContext, TableSubject } from "../../findings/rules/subject.ts";

// What a plan is made from: by the command from what it has just measured, and by the dashboard from the store.

export interface PlanFinding extends Diagnosis {
  /** `set-aside` is snoozed or dismissed, and may have closed since. */
  state: "open" | "waiting" | "set-aside";
}

export interface PlanIndex extends Subject {
  /** Both are null without a store. */
  id: number | null;
  tableId: number | null;
  findings: PlanFinding[];
}

export interface PlanTable extends TableSubject {
  id: number | null;
  findings: PlanFinding[];
}

export interface DatabaseFacts {
  name: string;
  wholeBytes: number | null;
  /** Null if it has never been listed. */
  listedAt: string | null;
  /** Why these facts are incomplete or old. */
  problem: string | null;
  context: TableContext;
  indexes: PlanIndex[];
  tables: PlanTable[];
}
