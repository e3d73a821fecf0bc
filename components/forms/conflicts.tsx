import { type ReactNode, useEffect, useRef } from "react";
import { Button } from "../ui/button.tsx";
import { Notice } from "../ui/notice.tsx";
import type { Conflict } from "./merge.ts";
import type { StoredForm } from "./use-stored-form.ts";

export type ConflictState = Pick<StoredForm<unknown, unknown>, "conflicts" | "stoppedCount" | "choose">;

const CELL = "py-0.5 pr-3 align-top";

function ConflictTable({
  conflict,
  choose,
}: {
  conflict: Conflict;
  choose: ConflictState["choose"];
}): ReactNode {
  return (
    <fieldset
      aria-label={`Conflict: ${conflict.rows.map(({ label }) => label).join(", ")}`}
      className="mt-3 flex min-w-0 flex-col gap-2 border-warning/30 border-t pt-3"
    >
      <table className="w-full table-fixed">
        <tbody>
          <tr className="text-xs">
            <td />
            <th scope="col" className={`${CELL} font-medium`}>
              Stored now
            </th>
            <th scope="col" className={`${CELL} font-medium`}>
              Yours
            </th>
          </tr>
          {conflict.rows.map(({ label, stored, typed }) => (
            <tr key={label}>
              <th scope="row" className={`${CELL} font-medium`}>
                {label}
              </th>
              <td className={CELL}>{stored}</td>
              <td className={CELL}>{typed}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <div className="flex flex-wrap gap-2">
        <Button onClick={() => choose(conflict, "stored")}>Use stored</Button>
        <Button onClick={() => choose(conflict, "typed")}>Keep mine</Button>
      </div>
    </fieldset>
  );
}

/** Shows both values of each field that someone else changed too, and asks which one to save. */
export function Conflicts({ form: { conflicts, stoppedCount, choose } }: { form: ConflictState }): ReactNode {
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (stoppedCount === 0) return;
    element.current?.focus({ preventScroll: true });
    element.current?.scrollIntoView({ block: "center" });
  }, [stoppedCount]);
  if (conflicts.length === 0) return null;
  return (
    <div ref={element} tabIndex={-1} className="max-w-3xl outline-none">
      <Notice
        tone="warning"
        role="alert"
        title="Not saved: someone else changed this while you were editing."
      >
        Choose which to keep, then save. Your other changes are still in the form.
        {conflicts.map((conflict) => (
          <ConflictTable key={conflict.paths[0]} {...{ conflict, choose }} />
        ))}
      </Notice>
    </div>
  );
}
