import { formatCount } from "../../platform/format/quantities.ts";
import { formatWallClock } from "../../platform/format/times.ts";
import type { AuditAction, AuditEntry, SettingChange } from "../model.ts";
import { describeChange, wordsFor } from "./settings.ts";

type Entry = Omit<AuditEntry, "summary">;

interface ActionWords {
  /** In a filter. */
  label: string;
  /** What was done, after the actor's name. An entry with changes says those instead. */
  say: (entry: Entry) => string;
  /** What the changed settings belong to. */
  owner?: (entry: Entry, setting: string) => string;
}

const server = ({ serverName }: Entry): string => serverName ?? "a server";
const place = (entry: Entry): string => `${entry.subject} on ${server(entry)}`;
const channel = ({ subject }: Entry): string => `the alert channel ${subject}`;
const indexOrServer = (entry: Entry): string => (entry.subject ? place(entry) : server(entry));

const ENDINGS: Record<string, string> = {
  succeeded: "succeeded",
  refused: "was refused",
  stopped: "was stopped by a guard",
  cancelled: "was cancelled",
  failed: "failed",
  reported: "was a dry run, and changed nothing",
};

/** A request, and the start and the end of each of its statements. */
function operation(label: string, noun: string): ActionWords {
  const say = (entry: Entry): string => {
    const what = `the ${noun} ${place(entry)}`;
    if (entry.outcome === "requested") return `Requested ${what}`;
    if (entry.outcome === "started") return `Started ${what}`;
    if (entry.outcome === "succeeded") return `Finished ${what}`;
    return `The ${noun} ${place(entry)} ${ENDINGS[entry.outcome] ?? "ended"}`;
  };
  return { label, say };
}

function triage(verb: string): ActionWords {
  return {
    label: `Findings ${verb.toLowerCase()}`,
    say: (entry) => `${verb} findings on ${server(entry)}: ${entry.subject}`,
  };
}

function sayCleanUp(entry: Entry): string {
  const { outcome, statement } = entry;
  if (statement !== null) {
    const verb = { started: "Started to drop", succeeded: "Dropped" }[outcome] ?? "Could not yet drop";
    return `${verb} the leftover index ${place(entry)}`;
  }
  const verb = { done: "Cleaned up", pending: "Could not yet clean up" }[outcome];
  return `${verb ?? "Could not confirm the clean-up"} after the operation on ${place(entry)}`;
}

function sayFailedSignIn({ count, subject }: Entry): string {
  const times = count > 1 ? ` ${formatCount(count)} times within an hour` : "";
  return `Failed to sign in${times}${subject ? ` from ${subject}` : ""}`;
}

/** A scope starts with "Every alert", or with a kind of alert in quotes. */
const silenced = ({ subject }: Entry): string => subject?.replace(/^Every/, "every") ?? "alerts";

export const ACTION_WORDS: Record<AuditAction, ActionWords> = {
  "add-server": { label: "Server added", say: (entry) => `Added the server ${server(entry)}` },
  "change-server": {
    label: "Server changed",
    say: (entry) => `Changed the settings of ${server(entry)}`,
    owner: (entry, setting) => (setting === "name" ? "the server" : server(entry)),
  },
  "split-server": {
    label: "Server split off",
    say: (entry) => `Split ${server(entry)} off from its cluster`,
  },
  "remove-server": { label: "Server removed", say: (entry) => `Removed the server ${server(entry)}` },
  "change-thresholds": {
    label: "Thresholds changed",
    say: (entry) => `Saved the thresholds of ${indexOrServer(entry)}`,
    owner: indexOrServer,
  },
  "change-search-settings": {
    label: "Search setting changed",
    say: (entry) => `Saved the search setting of ${indexOrServer(entry)}`,
    owner: indexOrServer,
  },
  "snooze-findings": triage("Snoozed"),
  "dismiss-findings": triage("Dismissed"),
  "restore-findings": triage("Restored"),
  "change-maintenance": {
    label: "Maintenance settings changed",
    say: (entry) => `Saved the maintenance settings of ${server(entry)}`,
    owner: (entry, setting) => (setting === "enabled" ? `maintenance on ${server(entry)}` : server(entry)),
  },
  pause: { label: "Maintenance paused", say: () => "Paused maintenance on every server" },
  resume: { label: "Maintenance resumed", say: () => "Resumed maintenance on every server" },
  rebuild: operation("Rebuild", "rebuild of"),
  vacuum: operation("VACUUM", "VACUUM for"),
  "clean-pending-list": operation("Pending list clean-up", "pending list clean-up of"),
  "trial-build": operation("Trial build", "trial build of"),
  summarize: operation("Summarization", "summarization of"),
  build: operation("Build", "build of"),
  cancel: {
    label: "Operation cancelled",
    say: (entry) =>
      `${entry.outcome === "requested" ? "Asked to cancel" : "Cancelled"} the operation on ${place(entry)}`,
  },
  "end-backend": {
    label: "Backend terminated",
    say: (entry) => `Terminated the backend left by the operation on ${place(entry)}`,
  },
  "clean-up": { label: "Clean-up after an operation", say: sayCleanUp },
  conclude: {
    label: "Operation ended",
    say: (entry) => `The operation on ${place(entry)} ${ENDINGS[entry.outcome] ?? "ended"}`,
  },
  "add-channel": { label: "Alert channel added", say: (entry) => `Added ${channel(entry)}` },
  "change-channel": {
    label: "Alert channel changed",
    say: (entry) => `Saved ${channel(entry)}`,
    owner: (entry, setting) => (setting === "name" ? "an alert channel" : channel(entry)),
  },
  "remove-channel": { label: "Alert channel removed", say: (entry) => `Removed ${channel(entry)}` },
  "discard-messages": {
    label: "Alert messages discarded",
    say: (entry) => `Discarded undelivered messages of ${channel(entry)}`,
  },
  "add-silence": { label: "Silence added", say: (entry) => `Silenced ${silenced(entry)}` },
  "end-silence": { label: "Silence ended", say: (entry) => `Ended the silence of ${silenced(entry)}` },
  "change-alert-settings": { label: "Alert settings changed", say: () => "Saved the alert settings" },
  "change-retention": { label: "Retention changed", say: () => "Saved the retention settings" },
  "rotate-key": { label: "Key rotated", say: () => "Rotated the key that encrypts stored secrets" },
  "forget-secrets": { label: "Secrets erased", say: () => "Erased the secrets that could not be decrypted" },
  "sign-in": { label: "Sign-in", say: () => "Signed in" },
  "failed-sign-in": { label: "Failed sign-in", say: sayFailedSignIn },
  "change-password": { label: "Own password changed", say: () => "Changed their own password" },
  "add-user": { label: "User added", say: ({ subject }) => `Added the user ${subject}` },
  "change-user": {
    label: "User changed",
    say: ({ subject }) => `Changed the account of ${subject}`,
    owner: ({ subject }) => subject ?? "a user",
  },
  "remove-user": { label: "User removed", say: ({ subject }) => `Removed the user ${subject}` },
  "add-token": { label: "API token created", say: ({ subject }) => `Created the API token “${subject}”` },
  "revoke-token": { label: "API token revoked", say: ({ subject }) => `Revoked the API token “${subject}”` },
};

const JSON_STRING = String.raw`"(?:[^"\\]|\\.)*"`;
const JSON_VALUE = String.raw`${JSON_STRING}|\[(?:${JSON_STRING},?)*\]|true|false|null|\d+(?:\.\d+)?(?:e[+-]\d+)?`;
const ASSIGNMENT = new RegExp(String.raw`([\w.]+) = (${JSON_VALUE})`, "g");

/** Leafwatch 0.1.0 listed only the new values of these, as in "bloatPercent = 20, unusedDays = 7". */
function listedChanges({ action, detail }: Entry): SettingChange[] {
  if (detail === null || (action !== "change-thresholds" && action !== "change-maintenance")) return [];
  const listed = [...detail.matchAll(ASSIGNMENT)]
    .map(([, setting = "", value = ""]) => ({ setting, to: JSON.parse(value) as unknown }))
    .filter(({ setting }) => wordsFor(setting) !== null);
  return detail.endsWith("a new password") ? [...listed, { setting: "login.password", to: true }] : listed;
}

/** Of a silence or a snooze. */
const END_TIME = /(?<=^Until )\d{4}-\d\d-\d\dT[\d:.]+Z/;

function noteOf({ action, detail, changes }: Entry, timeZone: string): string | null {
  if (changes?.length === 0 || detail === "no change") return "Nothing changed.";
  const local = detail?.replace(END_TIME, (until) => `${formatWallClock(until, timeZone)} (${timeZone})`);
  return (action === "end-silence" ? local?.replace(/^Until/, "It was to last until") : local) ?? null;
}

export interface EntryWords {
  /** Without full stops. One for each setting that changed, or one for the whole action. */
  sentences: string[];
  /** What more the entry has to say. */
  note: string | null;
}

export function describeEntry(entry: Entry, timeZone: string): EntryWords {
  const words = ACTION_WORDS[entry.action as AuditAction] as ActionWords | undefined;
  const sentences = (entry.changes ?? listedChanges(entry)).map((change) =>
    describeChange(change, words?.owner?.(entry, change.setting) ?? null),
  );
  if (sentences.length > 0) return { sentences, note: null };
  return { sentences: [words?.say(entry) ?? entry.action], note: noteOf(entry, timeZone) };
}

export function summariseEntry(entry: Entry, timeZone: string): string {
  const { sentences, note } = describeEntry(entry, timeZone);
  return `${sentences.join(". ")}. ${note ?? ""}`.trim();
}
