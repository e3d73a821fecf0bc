import { formatServerSource } from "@/server/catalog/format/labels.ts";
import type { IndexEvent } from "@/server/catalog/model/listing.ts";
import type { History } from "@/server/history/model.ts";

export interface ShownEvent {
  at: string;
  /** Short enough for a chart. */
  label: string;
  text: string;
}

const LABELS = {
  rebuilt: "Rebuilt",
  renamed: "Renamed",
  dropped: "Dropped",
  vacuumed: "Vacuumed",
  reset: "Counters reset",
  break: "History break",
};

function shown({ at, kind, detail }: IndexEvent): ShownEvent {
  const label = LABELS[kind];
  if (kind === "break")
    return { at, label, text: `${label}. ${detail} Figures before and after are not compared.` };
  return { at, label, text: detail ? `${label} ${kind === "renamed" ? "from" : "on"} ${detail}` : label };
}

/** A sample and an exact scan are one source here, since their figures can be compared. */
function sourceChanges({ points }: History): ShownEvent[] {
  return points.flatMap(({ source, measuredAt }, position) => {
    const previous = points[position - 1];
    const [from, to] = [formatServerSource(previous?.source ?? null), formatServerSource(source)];
    if (!previous || from === to) return [];
    return { at: measuredAt, label: "New source", text: `Source changed from ${from} to ${to}` };
  });
}

/** Oldest first. Vacuums are left out: there can be one for each measurement. */
export function historyEvents(history: History): ShownEvent[] {
  return [
    ...history.events.filter(({ kind }) => kind !== "vacuumed").map(shown),
    ...sourceChanges(history),
  ].sort((a, b) => a.at.localeCompare(b.at));
}

export function vacuumTimes({ events }: History): string[] {
  return events.filter(({ kind }) => kind === "vacuumed").map(({ at }) => at);
}
