import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import type { AlertSettings } from "@/server/alerts/model/alert.ts";
import type { Channel } from "@/server/alerts/model/channel.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { AlertsFrame } from "./alerts-frame.tsx";
import { ChannelRow } from "./channel-row.tsx";
import { ForecastSetting } from "./forecast-setting.tsx";

export function ChannelsScreen({
  channels,
  settings,
}: {
  channels: Channel[];
  settings: AlertSettings;
}): ReactNode {
  return (
    <AlertsFrame isBusy={channels.some(({ enabled, pendingCount }) => enabled && pendingCount > 0)}>
      <Card
        title="Channels"
        description="A channel gets the alerts that match its tags, severity and kinds."
        actions={
          <>
            {channels.length > 0 && <ExportMenu label="Every channel" path="/alert-channels" />}
            <Needs role="admin">
              <ButtonLink href="/alerts/channels/new" variant="primary" icon={<Plus />}>
                Add a channel
              </ButtonLink>
            </Needs>
          </>
        }
      >
        {channels.length > 0 ? (
          <ul>
            {channels.map((channel) => (
              <ChannelRow key={channel.id} channel={channel} />
            ))}
          </ul>
        ) : (
          <CardEmpty>
            None yet.{" "}
            <Needs role="admin" otherwise="An admin can add one">
              Add one
            </Needs>{" "}
            to get alerts by email, in Slack or at a webhook.
          </CardEmpty>
        )}
      </Card>
      <ForecastSetting settings={settings} />
    </AlertsFrame>
  );
}
