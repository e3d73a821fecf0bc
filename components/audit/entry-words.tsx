"use client";

import type { ReactNode } from "react";
import { operationHref } from "@/components/maintenance/operation-view.ts";
import { describeEntry } from "@/server/audit/format/entries.ts";
import type { AuditEntry } from "@/server/audit/model.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { useTimeZone } from "../live/clock.tsx";
import { Fold } from "../ui/fold.tsx";
import { Link } from "../ui/link.tsx";

// These need the reader's time zone, which only the browser knows.

/** The last step of a partitioned build has a line for each partition. */
function Statement({ text }: { text: string }): ReactNode {
  const code = <code className="block whitespace-pre-wrap text-xs leading-5">{text}</code>;
  const lineCount = text.split("\n").length;
  return lineCount > 3 ? <Fold label={`${lineCount} lines of SQL`}>{code}</Fold> : code;
}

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
      {statement && <Statement text={statement} />}
    </>
  );
}

export function AuditExport({ filters }: { filters: object }): ReactNode {
  const query = { ...filters, timeZone: useTimeZone() };
  return <ExportMenu label="Every matching entry" path="/audit" query={query} />;
}
