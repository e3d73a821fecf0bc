import type { ReactNode } from "react";
import { type Coverage, formatCoverage } from "@/server/catalog/format.ts";
import { Age } from "../ui/time.tsx";

export function Provenance({ of }: { of: Coverage & { measuredAt: string } }): ReactNode {
  return (
    <>
      {of.source === "estimate" ? "Taken" : "Measured"} <Age at={of.measuredAt} />. Source:{" "}
      {formatCoverage(of)}.
    </>
  );
}
