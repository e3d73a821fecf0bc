"use client";

import type { ReactNode } from "react";
import { operationHref } from "@/components/maintenance/operation-view.ts";
import { describeEntry } from "@/server/audit/format/entries.ts";
import type { AuditEntry } from "@/server/audit/model.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { useTimeZone } from "../live/clock.tsx";
import { Link } from "../ui/link.tsx";

// These need the reader's time zone, which only the browser knows.

export function EntryWords({ entry, withLink }: { entry: AuditEntry; withLink: boolean }): ReactNode {
  const { operationId, statement } = entry;
  const { sentences, note } = describeEntry(entry, useTimeZone());
  return (
    <>
      {sentences.map((sentence, at) => (
        <p key={sentence}>
          {withLink && operationId !== null ? (
            <Link className="link" href={operationHref(operationId)}>
              {sentence}
            </Link>
          ) : (
            sentence
          )}
          .{note && at === 0 && <span className="text-muted"> {note}</span>}
        </p>
      ))}
      {statement && <code className="block whitespace-pre-wrap text-xs leading-5">{statement}</code>}
    </>
  );
}

export function AuditExport({ filters }: { filters: object }): ReactNode {
  const query = { ...filters, timeZone: useTimeZone() };
  return <ExportMenu label="Every matching entry" path="/audit" query={query} />;
}
