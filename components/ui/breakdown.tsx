import type { ReactNode } from "react";
import { formatBytes, formatShare } from "@/server/platform/format/quantities.ts";
import { Swatch } from "./legend.tsx";
import { ShareBar } from "./share-bar.tsx";

export interface BreakdownPart {
  label: string;
  /** Null if it is not known. */
  bytes: number | null;
  /** Its length in the bar, if that is not `bytes`. */
  drawnBytes?: number;
  /** Classes of its fill. */
  look: string;
  note: ReactNode;
}

interface BreakdownProps {
  parts: BreakdownPart[];
  /** Without it, no share is given. */
  wholeBytes: number | null;
  /** Said in place of an amount that is not known. */
  unknown: string;
}

/** A size in up to four parts: a bar, and each part's amount. */
export function Breakdown({ parts, wholeBytes, unknown }: BreakdownProps): ReactNode {
  const shares = parts.map(({ label, look, bytes, drawnBytes }) => ({
    label,
    look,
    amount: drawnBytes ?? bytes ?? 0,
  }));
  return (
    <>
      {wholeBytes !== null && <ShareBar shares={shares} className="h-7" />}
      <dl className="grid grid-cols-2 gap-x-8 gap-y-4 md:grid-cols-4">
        {parts.map(({ label, bytes, look, note }) => (
          <div key={label}>
            <dt className="flex items-center gap-1.5 text-sm">
              <Swatch look={look} />
              {label}
            </dt>
            {bytes === null ? (
              <dd className="text-lg text-muted">{unknown}</dd>
            ) : (
              <dd>
                <span className="font-semibold text-lg tracking-tight">
                  {formatBytes(bytes).replace("-", "−")}
                </span>{" "}
                {bytes > 0 && wholeBytes !== null && (
                  <span className="ml-1 text-muted text-sm">{formatShare(bytes, wholeBytes)}</span>
                )}
              </dd>
            )}
            <dd className="text-pretty text-muted text-xs">{note}</dd>
          </div>
        ))}
      </dl>
    </>
  );
}
