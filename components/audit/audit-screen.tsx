import type { ReactNode } from "react";
import { ServerFilter, UrlSelect } from "@/components/ui/url-filters.tsx";
import { ACTION_WORDS } from "@/server/audit/format/entries.ts";
import type { AuditChoices, AuditEntry } from "@/server/audit/model.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { Needs } from "../accounts/access.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { Link } from "../ui/link.tsx";
import type { Named } from "../ui/named.ts";
import { Pager } from "../ui/pager.tsx";
import { TimeZoneName } from "../ui/time.tsx";
import { AuditTable } from "./audit-table.tsx";
import { type AuditView, auditHref } from "./audit-view.ts";
import { DayFilters } from "./day-filters.tsx";
import { AuditExport } from "./entry-words.tsx";

interface AuditScreenProps {
  servers: Named[];
  view: AuditView;
  /** The view as the API takes it. */
  filters: object;
  choices: AuditChoices;
  entries: Page<AuditEntry>;
}

/** A link may filter by what no entry has, and the filter must still show that. */
function including<Value>(choices: Value[], chosen: Value | null): Value[] {
  return chosen && !choices.includes(chosen) ? [...choices, chosen] : choices;
}

function Filters({ servers, view, choices }: AuditScreenProps): ReactNode {
  const people = including(choices.actors, view.person).map((value) => ({ value, label: value }));
  const actions = including(choices.actions, view.action)
    .map((value) => ({ value, label: ACTION_WORDS[value].label }))
    .sort((a, b) => a.label.localeCompare(b.label, "en"));
  return (
    <div className="flex flex-wrap items-center gap-x-3 gap-y-2 px-4 pb-3.5">
      <UrlSelect name="person" label="Person" allLabel="Everyone" options={people} />
      <UrlSelect name="action" label="Action" allLabel="All actions" options={actions} />
      {servers.length > 0 && <ServerFilter servers={servers} />}
      <DayFilters />
    </div>
  );
}

function NoEntries({ view: { from, to }, choices }: AuditScreenProps): ReactNode {
  if (choices.actions.length === 0)
    return <CardEmpty>No entries yet. Changes to settings and every rebuild will be listed here.</CardEmpty>;
  return (
    <CardEmpty>
      {to && from > to ? "The From date is after the To date." : "No entry matches these filters."}{" "}
      <Link className="link" href={auditHref({})}>
        Show every entry
      </Link>
    </CardEmpty>
  );
}

export function AuditScreen(props: AuditScreenProps): ReactNode {
  const { view, filters, choices, entries } = props;
  return (
    <Card
      title="Audit log"
      description={
        <>
          {formatCounted(entries.total, "entry", "entries")}, newest first. Dates and times are in{" "}
          <TimeZoneName />.
          <Needs role="admin" otherwise=" Only admins see entries about users, API tokens and sign-ins.">
            {null}
          </Needs>
        </>
      }
      actions={entries.total > 0 && <AuditExport filters={filters} />}
    >
      {choices.actions.length > 0 && <Filters {...props} />}
      {entries.total > 0 ? <AuditTable entries={entries.items} withLinks /> : <NoEntries {...props} />}
      <Pager page={entries} hrefFor={(page) => auditHref({ ...view, page })} />
    </Card>
  );
}
