import type { LimitName } from "./maintenance-draft.ts";

export const LIMITS: Record<LimitName, { label: string; hint: string }> = {
  maxTransactionSeconds: {
    label: "Age of an open transaction",
    hint: "Of one that it would have to wait for.",
  },
  maxRetainedWalBytes: {
    label: "WAL held by a slot or the archiver",
    hint: "Counting what the operation itself would write.",
  },
  maxIndexBytes: {
    label: "Size of an index or partition",
    hint: "Where free disk cannot be seen, the policy does not run without it.",
  },
  minFreeBytes: { label: "Disk that must stay free", hint: "Where free disk can be seen." },
  maxBlockingSeconds: { label: "Blocking another session", hint: "How long one may wait for it." },
  maxWaitSeconds: { label: "Waiting", hint: "For one lock or transaction." },
  maxXminSeconds: {
    label: "Holding back the xmin horizon",
    hint: "Meanwhile VACUUM cannot remove newly dead rows.",
  },
  timeLimitSeconds: {
    label: "Time for one statement",
    hint: "The server enforces it, also if Leafwatch has died.",
  },
  maxLagBytes: { label: "Standby lag, in WAL", hint: "Of the standby that is furthest behind." },
  maxLagSeconds: { label: "Standby lag, in time", hint: "Either of the two is enough." },
};
