import { formatHostAndPort } from "../../platform/connections/format.ts";
import { formatBytes, formatCount, formatCounted } from "../../platform/format/quantities.ts";
import { formatSchedule, splitInterval } from "../../platform/format/times.ts";
import type { Hours } from "../../platform/model/schedule.ts";
import type { SettingChange } from "../model.ts";

// Every setting whose changes the audit log records, and the words for it.

type Format = (value: never) => string;

/** `none` is the word for null. */
type Valued = { label: string; format: Format; none: string };
/** Each is a sentence, in which @ stands for what the setting belongs to. */
type Switch = { on: string; off: string };
/** The log says only whether there is one. */
type Withheld = { withheld: string };
export type SettingWords = Valued | Switch | Withheld;

const valued = (label: string, format: Format = String, none = "none"): Valued => ({ label, format, none });
const limit = (label: string, format: Format): Valued => valued(label, format, "no limit");
const toggle = (what: string): Switch => ({ on: `Turned on ${what}`, off: `Turned off ${what}` });

const percent = (value: number): string => `${value}%`;
const counted =
  (singular: string, plural?: string) =>
  (count: number): string =>
    formatCounted(count, singular, plural);
const days = counted("day");
const quoted = (text: string): string => (text === "" ? "none" : `“${text}”`);
const list = (items: string[]): string => items.join(", ") || "none";
const hours = ({ from, to, timeZone }: Hours): string => `${from}–${to} (${timeZone})`;

function seconds(value: number): string {
  const { count, unit } = splitInterval(value);
  return formatCounted(count, unit);
}

function digest({ day, time, timeZone }: Record<"day" | "time" | "timeZone", string>): string {
  return `${day.charAt(0).toUpperCase()}${day.slice(1)}s at ${time} (${timeZone})`;
}

export const SETTINGS = {
  // Thresholds
  bloatPercent: valued("bloat threshold", percent),
  bloatBytes: valued("bloat size threshold", formatBytes),
  deadPercent: valued("dead entry threshold", percent),
  brinOverlapPercent: valued("BRIN overlap threshold", percent),
  deadEdgeLeaves: valued("dead edge threshold", counted("leaf page")),
  scatteredPercent: valued("scattered leaf page threshold", percent),
  longScanEntries: valued("long scan threshold", counted("entry", "entries")),
  unusedDays: valued("unused index threshold", days),
  ginPendingBytes: valued("GIN pending list threshold", formatBytes),
  brinOverlapBytes: valued("BRIN overlap threshold in bytes", formatBytes),
  recallPercent: valued("recall threshold", percent),
  tinyBytes: valued("tiny index threshold", formatBytes),
  criticalBytes: valued("critical size threshold", formatBytes),
  persistHours: valued("waiting time for findings", counted("hour")),

  // A vector index
  applicationSetting: valued("application's search setting", String, "the database's own"),

  // A server. A channel and a user have a name too.
  name: valued("name", quoted),
  tags: valued("tags", list),
  paused: { on: "Paused @", off: "Resumed @" },
  schedule: valued("snapshot schedule", formatSchedule),
  timingSchedule: valued("timing schedule", formatSchedule, "on request only"),
  recallSchedule: valued("recall schedule", formatSchedule, "on request only"),
  integritySchedule: valued("schedule of integrity checks", formatSchedule, "on request only"),
  readsStatements: toggle("the reading of pg_stat_statements on @"),
  viewersSeeQueryText: {
    on: "Let viewers see the query text of @",
    off: "Hid the query text of @ from viewers",
  },
  advisorSchedule: valued("advisor's schedule", formatSchedule, "on request only"),
  advisorMaxBytes: limit("advisor's storage budget", formatBytes),
  timingMaxBytes: valued("size limit for scheduled timings", formatBytes),
  preferredForScans: {
    on: "Made @ the preferred node for scans",
    off: "Stopped preferring @ for scans",
  },
  checksDeadRows: toggle("the check for dead tuples on @"),
  "databases.include": valued("included databases", list),
  "databases.exclude": valued("excluded databases", list),
  "budget.maxPagesPerRun": limit("page limit per run", counted("page")),
  "budget.maxMbPerSecond": limit("read rate limit", (rate: number) => `${rate} MB/s`),
  "budget.timeLimitSeconds": limit("time limit per run", seconds),
  "budget.allowedHours": valued("allowed hours", hours, "any hour"),
  "budget.maxAgeHours": valued("rescan interval for unchanged indexes", counted("hour")),
  "budget.fullScanHours": valued("hours for full pgstattuple scans", hours),
  "budget.fullScanOnStandby": toggle("full pgstattuple scans on a standby for @"),
  "connection.host": valued("host"),
  "connection.port": valued("port"),
  "connection.otherHosts": valued("other hosts", (hosts: { host: string; port: number }[]) =>
    list(hosts.map(formatHostAndPort)),
  ),
  "connection.targetSessionAttrs": valued("kind of host to accept"),
  "connection.connectTimeoutSeconds": valued("connect time-out", seconds),
  "connection.database": valued("database"),
  "connection.user": valued("monitoring role"),
  "connection.password": { withheld: "password" },
  "connection.sslMode": valued("TLS mode"),
  "connection.sslHostName": valued("TLS host name"),
  "connection.channelBinding": valued("channel binding"),
  "connection.sslRootCertificate": { withheld: "CA certificate" },
  "connection.sslCertificate": { withheld: "client certificate" },
  "connection.sslKey": { withheld: "client key" },

  // Maintenance. A channel is enabled too.
  enabled: { on: "Enabled @", off: "Disabled @" },
  login: { on: "Added a maintenance login to @", off: "Removed the maintenance login of @" },
  "login.user": valued("maintenance role"),
  "login.password": { withheld: "maintenance password" },
  "login.host": valued("maintenance host", String, "the server's own"),
  "login.port": valued("maintenance port", String, "the server's own"),
  "limits.maxLagBytes": limit("standby WAL lag limit", formatBytes),
  "limits.maxLagSeconds": limit("standby time lag limit", seconds),
  "limits.ignoredStandbys": valued("ignored standbys", list),
  "limits.maxBlockingSeconds": limit("limit on blocking other sessions", seconds),
  "limits.maxXminSeconds": limit("limit on holding back xmin", seconds),
  "limits.maxWaitSeconds": limit("lock wait limit", seconds),
  "limits.maxTransactionSeconds": limit("open transaction age limit", seconds),
  "limits.maxRetainedWalBytes": limit("retained WAL limit", formatBytes),
  "limits.minFreeBytes": valued("minimum free disk space", formatBytes),
  "limits.maxIndexBytes": limit("size limit for rebuilds", formatBytes),
  "limits.timeLimitSeconds": limit("maintenance statement time limit", seconds),
  policy: { on: "Added a rebuild policy to @", off: "Removed the rebuild policy of @" },
  "policy.dryRun": {
    on: "Made the rebuild policy of @ a dry run",
    off: "Let the rebuild policy of @ run real rebuilds",
  },
  "policy.minGainPercent": valued("policy bloat threshold", percent),
  "policy.minGainBytes": valued("policy bloat size threshold", formatBytes),
  "policy.window.from": valued("policy window start"),
  "policy.window.to": valued("policy window end"),
  "policy.window.timeZone": valued("policy window time zone"),
  "policy.coolDownDays": valued("policy cool-down", days),
  "policy.maxPerWindow": valued("policy limit on rebuilds per window", formatCount),
  "policy.includeUnique": {
    on: "Included unique indexes in the rebuild policy of @",
    off: "Left unique indexes out of the rebuild policy of @",
  },
  "policy.exclude": valued("policy exclusions", list),

  // An alert channel. A user has a password too.
  origin: valued("host"),
  url: { withheld: "URL" },
  signingSecret: { withheld: "signing secret" },
  password: { withheld: "password" },
  digest: valued("weekly digest", digest),
  "routing.tags": valued("server tags", list),
  "routing.minSeverity": valued("lowest severity"),
  "routing.kinds": valued("kinds of alert", (kinds: string[]) => list(kinds).replaceAll("-", " "), "all"),
  "smtp.host": valued("mail server"),
  "smtp.port": valued("mail server port"),
  "smtp.tls": valued("encryption"),
  "smtp.user": valued("mail user"),
  "smtp.from": valued("sender"),
  "smtp.to": valued("recipients", list),

  // A user
  role: valued("role"),
  isDisabled: { on: "Disabled @", off: "Enabled @" },

  // The installation
  forecastDays: valued("notice that forecast alerts give", days),
  rawDays: valued("retention of snapshots", days),
  rollUpDays: valued("retention of daily roll-ups", days),
} satisfies Record<string, SettingWords>;

export type SettingName = keyof typeof SETTINGS;

export function wordsFor(setting: string): SettingWords | null {
  return Object.hasOwn(SETTINGS, setting) ? SETTINGS[setting as SettingName] : null;
}

function describeValues({ from, to, inherited }: SettingChange, { format, none }: Valued): string {
  const textOf = (value: unknown, show: Format): string => {
    if (value !== null) return show(value as never);
    return inherited === undefined ? none : `${show(inherited as never)} (inherited)`;
  };
  if (from === undefined) return `to ${textOf(to, format)}`;
  // Two sizes may round to the same text.
  const show = textOf(from, format) === textOf(to, format) ? JSON.stringify : format;
  return `from ${textOf(from, show)} to ${textOf(to, show)}`;
}

/** `owner` is what the setting belongs to, such as a server's name. Null for the installation. */
export function describeChange(change: SettingChange, owner: string | null): string {
  const words = wordsFor(change.setting) ?? valued(change.setting, JSON.stringify);
  const { from, to } = change;
  if ("on" in words) return (to ? words.on : words.off).split("@").join(owner ?? "");
  const of = owner === null ? "" : ` of ${owner}`;
  if ("withheld" in words)
    return `${to ? (from ? "Replaced" : "Set") : "Removed"} the ${words.withheld}${of}`;
  return `${from === undefined ? "Set" : "Changed"} the ${words.label}${of} ${describeValues(change, words)}`;
}
