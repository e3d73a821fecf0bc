import { checkPatterns } from "@/components/forms/typed-values.ts";
import type { Maintenance } from "@/server/maintenance/model/settings.ts";
import { type Fields, secret } from "../forms/merge.ts";
import type { FormRules, StoredForm } from "../forms/use-stored-form.ts";
import { draftOf, LIMITS, type LimitName, type MaintenanceDraft, settingsOf } from "./maintenance-draft.ts";

export type MaintenanceFormState = StoredForm<Maintenance, MaintenanceDraft>;

const LIMIT_LABELS: Fields<MaintenanceDraft>["labels"] = Object.fromEntries(
  Object.entries(LIMITS).map(([name, { label }]) => {
    const show = ({ limits }: MaintenanceDraft): string => {
      const { isOn, text, unit } = limits[name as LimitName];
      return isOn ? `${text} ${unit}` : "No limit";
    };
    return [`limits.${name}`, { label, show }];
  }),
);

export const MAINTENANCE_RULES: FormRules<Maintenance, MaintenanceDraft> = {
  method: "PUT",
  draftOf,
  bodyOf: settingsOf,
  check: ({ ignoredStandbys, policy }) =>
    checkPatterns({
      "limits.ignoredStandbys": ignoredStandbys,
      "policy.exclude": policy.isOn ? policy.exclude : "",
    }),
  changesSecret: ({ login }) => login.password !== "" || login.removesPassword,
  labels: {
    enabled: "Allow maintenance",
    "login.isOn": "Use a separate login",
    "login.user": "User",
    "login.password": secret("Password", ({ login }) => login.password),
    "login.removesPassword": "Remove the stored password",
    "login.host": "Host",
    "login.port": "Port",
    ...LIMIT_LABELS,
    ignoredStandbys: "Delayed standbys",
    "policy.isOn": "Rebuild automatically",
    "policy.dryRun": "Dry run",
    "policy.includeUnique": "Include unique indexes",
    "policy.minGainPercent": "Minimum bloat, in %",
    "policy.minGain": {
      label: "Minimum bloat",
      show: ({ policy: { minGain } }) => `${minGain.text} ${minGain.unit}`,
    },
    "policy.from": "Window opens",
    "policy.to": "Window closes",
    "policy.timeZone": "Time zone",
    "policy.coolDownDays": "Cool-down, in days",
    "policy.maxPerWindow": "Maximum rebuilds per window",
    "policy.exclude": "Never rebuild",
  },
  groups: (drafts) => [
    ["login"],
    // An edit to a policy that someone else turned off must neither vanish nor turn it on again.
    drafts.every(({ policy }) => policy.isOn) ? ["policy.from", "policy.to", "policy.timeZone"] : ["policy"],
  ],
};
