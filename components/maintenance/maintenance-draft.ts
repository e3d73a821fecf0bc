import { decimal, numberOrText, patternsOf, patternsText } from "@/components/forms/typed-values.ts";
import {
  DEFAULT_LIMITS,
  type Limits,
  type Maintenance,
  type Policy,
  policyInput,
} from "@/server/maintenance/model/settings.ts";
import type { Hours } from "@/server/platform/model/schedule.ts";

/** Smallest first. */
export const UNITS = {
  bytes: { kB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30, TB: 2 ** 40 },
  seconds: { seconds: 1, minutes: 60, hours: 3600 },
} satisfies Record<string, Record<string, number>>;

export type Measure = keyof typeof UNITS;

/** A size or a time, as typed. */
export interface Amount {
  measure: Measure;
  text: string;
  unit: string;
}

/** In the largest unit that leaves a whole number, so that saving it again changes nothing. */
export function amountOf(value: number, measure: Measure): Amount {
  const units = Object.entries(UNITS[measure]);
  const [unit = "", size = 1] =
    units.findLast(([, size]) => value > 0 && value % size === 0) ?? units[0] ?? [];
  return { measure, text: String(value / size), unit };
}

/** Text that is not a number is sent as typed, for the API to refuse. Sent as null, it would lift a limit. */
export function baseValueOf({ measure, text, unit }: Amount): number | string {
  const sizes: Record<string, number> = UNITS[measure];
  const value = decimal(text) * (sizes[unit] ?? Number.NaN);
  if (!Number.isFinite(value)) return text;
  return measure === "bytes" ? Math.round(value) : Math.round(value * 1000) / 1000;
}

export type LimitName = Exclude<keyof Limits, "ignoredStandbys">;

/** Here and below, what was typed is kept while a setting is switched off. */
export interface LimitDraft extends Amount {
  isOn: boolean;
}

export interface LoginDraft {
  isOn: boolean;
  user: string;
  password: string;
  removesPassword: boolean;
  host: string;
  port: string;
}

export interface PolicyDraft extends Hours {
  isOn: boolean;
  dryRun: boolean;
  includeUnique: boolean;
  minGainPercent: string;
  minGain: Amount;
  coolDownDays: string;
  maxPerWindow: string;
  exclude: string;
}

export interface MaintenanceDraft {
  enabled: boolean;
  login: LoginDraft;
  limits: Record<LimitName, LimitDraft>;
  ignoredStandbys: string;
  policy: PolicyDraft;
}

const FIRST_POLICY: Policy = policyInput.parse({ window: { from: "01:00", to: "05:00", timeZone: "UTC" } });
/** Offered when a limit that has no default is switched on. */
const FIRST_SIZE_LIMIT = 10 * 2 ** 30;

function limitDrafts({ ignoredStandbys, ...limits }: Limits): MaintenanceDraft["limits"] {
  const drafts = Object.entries(limits).map(([name, value]) => {
    const shown = value ?? DEFAULT_LIMITS[name as LimitName] ?? FIRST_SIZE_LIMIT;
    return [name, { isOn: value !== null, ...amountOf(shown, name.endsWith("Bytes") ? "bytes" : "seconds") }];
  });
  return Object.fromEntries(drafts);
}

function policyDraft(stored: Policy | null): PolicyDraft {
  const policy = stored ?? FIRST_POLICY;
  return {
    isOn: stored !== null,
    dryRun: policy.dryRun,
    includeUnique: policy.includeUnique,
    minGainPercent: String(policy.minGainPercent),
    minGain: amountOf(policy.minGainBytes, "bytes"),
    ...policy.window,
    coolDownDays: String(policy.coolDownDays),
    maxPerWindow: String(policy.maxPerWindow),
    exclude: patternsText(policy.exclude),
  };
}

export function draftOf({ enabled, login, limits, policy }: Maintenance): MaintenanceDraft {
  return {
    enabled,
    login: {
      isOn: login !== null,
      user: login?.user ?? "",
      password: "",
      removesPassword: false,
      host: login?.host ?? "",
      port: String(login?.port ?? ""),
    },
    limits: limitDrafts(limits),
    ignoredStandbys: patternsText(limits.ignoredStandbys),
    policy: policyDraft(policy),
  };
}

function loginOf({ user, password, removesPassword, host, port }: LoginDraft): object {
  return {
    user,
    password: removesPassword ? null : password || undefined,
    host: host.trim() || null,
    port: port.trim() === "" ? null : numberOrText(port),
  };
}

function policyOf(policy: PolicyDraft): Record<keyof Policy, unknown> {
  return {
    dryRun: policy.dryRun,
    includeUnique: policy.includeUnique,
    minGainPercent: numberOrText(policy.minGainPercent),
    minGainBytes: baseValueOf(policy.minGain),
    window: { from: policy.from, to: policy.to, timeZone: policy.timeZone },
    coolDownDays: numberOrText(policy.coolDownDays),
    maxPerWindow: numberOrText(policy.maxPerWindow),
    exclude: patternsOf(policy.exclude),
  };
}

/** The request's body. The API validates it. */
export function settingsOf(draft: MaintenanceDraft): Record<keyof Maintenance, unknown> {
  const limits = Object.entries(draft.limits).map(([name, limit]) => [
    name,
    limit.isOn ? baseValueOf(limit) : null,
  ]);
  return {
    enabled: draft.enabled,
    login: draft.login.isOn ? loginOf(draft.login) : null,
    limits: { ...Object.fromEntries(limits), ignoredStandbys: patternsOf(draft.ignoredStandbys) },
    policy: draft.policy.isOn ? policyOf(draft.policy) : null,
  };
}

export const LIMITS: Record<LimitName, { label: string; hint: string }> = {
  maxTransactionSeconds: {
    label: "Age of an open transaction",
    hint: "Counts only transactions that the operation would wait for.",
  },
  maxRetainedWalBytes: {
    label: "WAL held by a slot or the archiver",
    hint: "Includes the WAL that the operation would write.",
  },
  maxIndexBytes: {
    label: "Size of an index or partition",
    hint: "The policy requires this if Leafwatch cannot see the free disk space.",
  },
  minFreeBytes: {
    label: "Disk that must stay free",
    hint: "Applies if Leafwatch can see the free disk space.",
  },
  maxBlockingSeconds: {
    label: "Blocking another session",
    hint: "How long another session may wait for the operation.",
  },
  maxWaitSeconds: { label: "Waiting", hint: "How long the operation may wait for one lock or transaction." },
  maxXminSeconds: {
    label: "Holding back the xmin horizon",
    hint: "During this time, VACUUM cannot remove new dead tuples.",
  },
  timeLimitSeconds: {
    label: "Time for one statement",
    hint: "PostgreSQL enforces this, even if Leafwatch crashes.",
  },
  maxLagBytes: { label: "Standby lag, in WAL", hint: "Applies to the standby that is furthest behind." },
  maxLagSeconds: { label: "Standby lag, in time", hint: "Exceeding either lag limit stops the operation." },
};
