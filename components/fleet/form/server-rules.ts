import { type Fields, secret } from "@/components/forms/merge.ts";
import { checkPatterns } from "@/components/forms/typed-values.ts";
import type { FormRules } from "@/components/forms/use-stored-form.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import type { HoursName, LimitName } from "./budget-draft.ts";
import { changesOf, type Draft, describeSchedule, draftOf, settingsOf } from "./draft.ts";

type Label = Fields<Draft>["labels"][string];

function limit(name: LimitName, label: string): Label {
  return { label, show: ({ budget }) => (budget[name].isOn ? budget[name].value : "No limit") };
}

function hours(name: HoursName, label: string): Label {
  const show = ({
    budget: {
      [name]: { isOn, value },
    },
  }: Draft): string => (isOn ? `${value.from} to ${value.to} (${value.timeZone})` : "Off");
  return { label, show };
}

/** Its last characters tell two certificates apart, where the whole would fill the screen. */
function certificate(name: "sslRootCertificate" | "sslCertificate", label: string): Label {
  const show = ({ connection }: Draft): string => {
    const body = connection[name].replace(/-----.*?-----|\s/g, "");
    return body ? `Ends in ${body.slice(-12)}` : "None";
  };
  return { label, show };
}

/** A secret must go only to the destination that it was typed for. */
const DESTINATION = [
  "host",
  "port",
  "otherHosts",
  "sslHostName",
  "user",
  "password",
  "removesPassword",
  "sslCertificate",
  "sslKey",
  "removesSslKey",
].map((name) => `connection.${name}`);

export const SERVER_RULES: FormRules<Server | undefined, Draft> = {
  method: "PATCH",
  draftOf,
  bodyOf: (draft, stored) => (stored ? changesOf(draft, draftOf(stored)) : settingsOf(draft)),
  check: ({ databases }) =>
    checkPatterns({ "databases.include": databases.include, "databases.exclude": databases.exclude }),
  changesSecret: ({ connection: { password, removesPassword, sslKey, removesSslKey } }) =>
    Boolean(password || removesPassword || sslKey || removesSslKey),
  labels: {
    name: "Name",
    tags: "Tags",
    "connection.isFromString": {
      label: "Given as",
      show: ({ connection }) => (connection.isFromString ? "A connection string" : "Separate fields"),
    },
    "connection.host": "Host",
    "connection.port": "Port",
    "connection.otherHosts": "Other hosts",
    "connection.targetSessionAttrs": "Kind of host to accept",
    "connection.connectTimeoutSeconds": "Connect time-out (seconds)",
    "connection.database": "Database",
    "connection.user": "User",
    "connection.password": secret("Password", ({ connection }) => connection.password),
    "connection.removesPassword": "Remove the stored password",
    "connection.sslMode": "TLS mode",
    "connection.sslHostName": "TLS host name",
    "connection.channelBinding": "Channel binding",
    "connection.sslRootCertificate": certificate("sslRootCertificate", "CA certificate"),
    "connection.sslCertificate": certificate("sslCertificate", "Client certificate"),
    "connection.sslKey": secret("Client key", ({ connection }) => connection.sslKey),
    "connection.removesSslKey": "Remove the stored key",
    "databases.include": "Include",
    "databases.exclude": "Exclude",
    schedule: { label: "Snapshots", show: ({ schedule }) => describeSchedule(schedule) },
    checksDeadRows: "Check for dead tuples",
    "budget.maxPagesPerRun": limit("maxPagesPerRun", "Pages per run"),
    "budget.maxMbPerSecond": limit("maxMbPerSecond", "Speed limit, in MB/s"),
    "budget.timeLimitSeconds": limit("timeLimitSeconds", "Time limit, in seconds"),
    "budget.allowedHours": hours("allowedHours", "Hours for schedules"),
    "budget.maxAgeHours": "Hours until an unchanged index is measured again",
    "budget.fullScanHours": hours("fullScanHours", "Hours for full scans"),
    "budget.fullScanOnStandby": "Full scans on a standby",
    timesOnSchedule: "Time indexes on a schedule",
    timingSchedule: {
      label: "Timings",
      show: (draft) => (draft.timesOnSchedule ? describeSchedule(draft.timingSchedule) : "Off"),
    },
    timingMaxMegabytes: "Largest index to time, in MB",
    recallsOnSchedule: "Measure recall on a schedule",
    recallSchedule: {
      label: "Recall",
      show: (draft) => (draft.recallsOnSchedule ? describeSchedule(draft.recallSchedule) : "Off"),
    },
  },
  groups: (drafts) => [
    drafts.some(({ connection }) => connection.isFromString) ? ["connection"] : DESTINATION,
    drafts.every((draft) => draft.timesOnSchedule)
      ? []
      : ["timesOnSchedule", "timingSchedule", "timingMaxMegabytes"],
    drafts.every((draft) => draft.recallsOnSchedule) ? [] : ["recallsOnSchedule", "recallSchedule"],
  ],
};
