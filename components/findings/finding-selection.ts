import { useState } from "react";
import type { Finding } from "@/server/findings/model.ts";

export interface Selection {
  /** As the user last saw them, also those on other pages or no longer listed. */
  findings: Finding[];
  has(finding: Finding): boolean;
  set(findings: Finding[], isSelected: boolean): void;
}

export function useSelection(listed: Finding[]): Selection {
  const [selected, setSelected] = useState<ReadonlyMap<number, Finding>>(new Map());
  return {
    findings: [...selected.values()].map((kept) => listed.find(({ id }) => id === kept.id) ?? kept),
    has: ({ id }) => selected.has(id),
    set: (findings, isSelected) =>
      setSelected((before) => {
        const after = new Map(before);
        for (const finding of findings) {
          if (isSelected) after.set(finding.id, finding);
          else after.delete(finding.id);
        }
        return after;
      }),
  };
}
