import clsx from "clsx";
import type { ReactNode } from "react";
import { formatGain, rebuildEffect } from "@/server/catalog/format/rebuild.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import { formatBytes, formatShare, UNKNOWN } from "@/server/platform/format/quantities.ts";
import { Caveat } from "../ui/term.tsx";

export function GainCell({ latest }: { latest: Measurement | null }): ReactNode {
  const effect = rebuildEffect(latest);
  return (
    <div className="flex items-center justify-end">
      {latest?.caveat && <Caveat text={latest.caveat} />}
      <p className={clsx(effect?.kind === "shrinks" ? "font-medium" : "text-muted")}>
        {effect ? formatGain(effect) : UNKNOWN}
      </p>
    </div>
  );
}

export function gainMargin(latest: Measurement | null): string | null {
  return latest?.rebuiltMarginBytes ? `± ${formatBytes(latest.rebuiltMarginBytes)}` : null;
}

/** The gain as a share of today's size. */
export function GainShareCell({ latest }: { latest: Measurement | null }): ReactNode {
  const effect = rebuildEffect(latest);
  if (effect?.kind !== "shrinks") return null;
  return (
    <div className="flex items-center justify-end gap-2">
      <span className="h-1.5 w-10 overflow-hidden rounded-full bg-line max-xl:hidden" aria-hidden>
        <span
          className="block h-full bg-accent"
          style={{ width: `${(100 * effect.changeBytes) / effect.sizeBytes}%` }}
        />
      </span>
      <span className="min-w-8">{formatShare(effect.changeBytes, effect.sizeBytes)}</span>
    </div>
  );
}
