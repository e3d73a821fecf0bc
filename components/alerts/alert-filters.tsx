"use client";

import { useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { ServerFilter } from "@/components/fleet/server-filter.tsx";
import { ALERT_KIND_LABELS } from "@/server/alerts/format.ts";
import { ALERT_KINDS } from "@/server/alerts/model/alert.ts";
import { DELIVERY_STATUSES } from "@/server/alerts/model/channel.ts";
import { FilterSelect } from "../ui/filter-select.tsx";
import type { Named } from "../ui/named.ts";
import { alertViewParameters, deliveryViewParameters } from "./alert-views.ts";

export const KIND_OPTIONS = ALERT_KINDS.map((value) => ({ value, label: ALERT_KIND_LABELS[value] }));

const STATUS_LABELS = {
  pending: "Pending",
  delivered: "Delivered",
  failed: "Failed",
  discarded: "Discarded",
};

export function AlertFilters({ servers }: { servers: Named[] }): ReactNode {
  const [view, setView] = useQueryStates(alertViewParameters, { shallow: false });
  return (
    <>
      <ServerFilter
        servers={servers}
        serverId={view.server}
        onChange={(server) => setView({ server, page: 1 })}
      />
      <FilterSelect
        label="Kind"
        allLabel="All kinds"
        value={view.kind}
        options={KIND_OPTIONS}
        onChange={(kind) => setView({ kind, page: 1 })}
      />
    </>
  );
}

export function DeliveryFilters({ channels }: { channels: Named[] }): ReactNode {
  const [view, setView] = useQueryStates(deliveryViewParameters, { shallow: false });
  return (
    <>
      <FilterSelect
        label="Channel"
        allLabel="All channels"
        value={view.channel}
        options={channels.map(({ id, name }) => ({ value: id, label: name }))}
        onChange={(channel) => setView({ channel, page: 1 })}
      />
      <FilterSelect
        label="Status"
        allLabel="Any status"
        value={view.status}
        options={DELIVERY_STATUSES.map((value) => ({ value, label: STATUS_LABELS[value] }))}
        onChange={(status) => setView({ status, page: 1 })}
      />
    </>
  );
}
