import type { ReactNode } from "react";
import { bindFields } from "@/components/forms/bind-fields.ts";
import { TimeZoneField } from "@/components/forms/time-zone-field.tsx";
import { commaSeparated } from "@/components/forms/typed-values.ts";
import { ALERT_KINDS } from "@/server/alerts/model/alert.ts";
import { WEEKDAYS } from "@/server/alerts/model/channel.ts";
import { useTimeZone } from "../live/clock.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Checkbox, SelectField, TextField } from "../ui/field.tsx";
import { KIND_OPTIONS } from "./alert-views.ts";
import type { ChannelProps } from "./channel-draft.ts";

const SEVERITY_OPTIONS = [
  { value: "info", label: "Everything" },
  { value: "warning", label: "Warning and critical" },
  { value: "critical", label: "Critical only" },
] as const;

const DAY_OPTIONS = WEEKDAYS.map((value) => ({
  value,
  label: value.charAt(0).toUpperCase() + value.slice(1),
}));

function describeTags(typed: string, known: string[]): string {
  const unknown = commaSeparated(typed.toLowerCase()).filter((tag) => !known.includes(tag));
  if (unknown.length > 0)
    return `No server has the tag ${unknown.join(" or ")} yet. Edit a server to give it one.`;
  return `Matches servers with any of these tags. Leave it blank for all servers.${known.length > 0 ? ` In use: ${known.join(", ")}.` : ""}`;
}

export function RoutingCard({ knownTags, ...form }: ChannelProps & { knownTags: string[] }): ReactNode {
  const { draft, edit } = form;
  const field = bindFields(form, ["routing."]);
  return (
    <Card
      title="Routing"
      description="Which alerts this channel gets. If it was alerted to a problem, it is always told when that problem is resolved."
    >
      <CardBody>
        <div className="grid gap-4 sm:grid-cols-[1fr_14rem]">
          <TextField label="Server tags" hint={describeTags(draft.tags, knownTags)} {...field("tags")} />
          <SelectField
            label="Severity"
            hint={draft.minSeverity === "info" ? undefined : "A successful rebuild has the severity info."}
            options={SEVERITY_OPTIONS}
            {...field("minSeverity")}
          />
        </div>
        <fieldset>
          <legend className="mb-2 font-medium text-sm">Kinds</legend>
          <div className="grid gap-2 sm:grid-cols-3">
            {KIND_OPTIONS.map(({ value, label }) => (
              <Checkbox
                key={value}
                label={label}
                checked={draft.kinds.includes(value)}
                onChange={(isOn) =>
                  edit({
                    kinds: ALERT_KINDS.filter((kind) => (kind === value ? isOn : draft.kinds.includes(kind))),
                  })
                }
              />
            ))}
          </div>
        </fieldset>
      </CardBody>
    </Card>
  );
}

export function DigestCard(form: ChannelProps): ReactNode {
  const { draft, edit } = form;
  const field = bindFields(form, ["digest."]);
  const localZone = useTimeZone();
  return (
    <Card
      title="Weekly digest"
      description="Lists the open findings of this channel's servers, what changed, and the space reclaimed."
    >
      <CardBody>
        <Checkbox
          label="Send a weekly digest"
          checked={draft.hasDigest}
          onChange={(hasDigest) =>
            edit({ hasDigest, timeZone: draft.timeZone === "UTC" ? localZone : draft.timeZone })
          }
        />
        {draft.hasDigest && (
          <div className="grid gap-4 sm:grid-cols-3">
            <SelectField label="Day" options={DAY_OPTIONS} {...field("day")} />
            <TextField label="Time" {...field("time")} />
            <TimeZoneField {...field("timeZone")} />
          </div>
        )}
      </CardBody>
    </Card>
  );
}
