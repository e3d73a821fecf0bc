"use client";

import clsx from "clsx";
import type { ReactNode } from "react";
import { UNKNOWN } from "@/server/platform/format/quantities.ts";

interface TableRowsProps {
  /** The classes of each cell of a row. */
  looks: string[];
  rows: [key: string | number, ...cells: ReactNode[]][];
}

/** A client component, so that a page's data holds a column's classes once, and not again for each row. */
export function TableRows({ looks, rows }: TableRowsProps): ReactNode {
  return rows.map(([key, ...cells]) => (
    <tr key={key} className="border-t hover:bg-subtle/60">
      {cells.map((content, place) => (
        <td key={place} className={clsx(looks[place], content === UNKNOWN && "text-muted")}>
          {content}
        </td>
      ))}
    </tr>
  ));
}
