"use client";

import { useRouter } from "next/navigation";
import { type ReactNode, useRef, useState } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { useHydrated } from "@/components/live/clock.tsx";
import { request } from "@/components/live/request.ts";
import { useRequest } from "@/components/live/use-request.ts";
import { InlineProblem } from "@/components/ui/notice.tsx";
import {
  type Finding,
  type FindingChange,
  type FindingFilters,
  isSetAside,
  MOST_SELECTED,
} from "@/server/findings/model.ts";
import { formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { FindingScript } from "./finding-script.tsx";
import type { Selection } from "./finding-selection.ts";
import { Restore, SetAside, type Triage } from "./finding-triage.tsx";

interface SelectionBarProps {
  page: Page<Finding>;
  /** Those that the page was listed with. */
  filters: FindingFilters;
  selection: Selection;
}

const DONE = { snoozed: "Snoozed", dismissed: "Dismissed", open: "Restored" };

/** Findings that someone else has changed are refused, and leave the selection. */
function useSelectionTriage(
  targets: Finding[],
  selection: Selection,
  onDone: (news: string) => void,
): Triage {
  const router = useRouter();
  const { track, pending, problem } = useRequest();

  async function write(change: FindingChange): Promise<ProblemBody | null> {
    const findings = targets.map(({ id, triageVersion }) => ({ id, triageVersion }));
    const refusal = (await request("PATCH", "/findings", { findings, change })).problem;
    if (!refusal) return null;
    if (refusal.code !== "conflict") {
      const note = refusal.fields["change.note"];
      return { ...refusal, fields: note ? { note } : {} };
    }
    const changed = targets.filter((_, position) => refusal.fields[`findings.${position}`]);
    selection.set(changed, false);
    const rest = changed.length < targets.length ? " Press the button again to change the rest." : "";
    return { ...refusal, fix: `${changed.length === 1 ? "It is" : "They are"} no longer selected.${rest}` };
  }

  async function change(body: FindingChange): Promise<boolean> {
    const refusal = await track(write(body));
    router.refresh();
    if (refusal) return false;
    selection.set(targets, false);
    onDone(`${DONE[body.state]} ${formatCounted(targets.length, "finding")}.`);
    return true;
  }
  return { change, pending, problem };
}

function SelectEveryPage({ page, filters, selection }: SelectionBarProps): ReactNode {
  const { send, problem } = useRequest();
  const count = Math.min(page.total, MOST_SELECTED);
  if (page.total <= page.items.length || selection.findings.length >= count) return null;

  async function select(): Promise<void> {
    const given = Object.entries({ ...filters, limit: MOST_SELECTED }).filter(
      ([, value]) => value !== undefined,
    );
    const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
    const { value } = await send<Page<Finding>>("GET", `/findings?${query}`);
    if (!value) return;
    selection.set(selection.findings, false);
    // The rows on the screen go last, so that each is kept as the user saw it.
    const isFetched = ({ id }: Finding): boolean => value.items.some((one) => one.id === id);
    selection.set([...value.items, ...page.items.filter(isFetched)], true);
  }

  return (
    <>
      <button type="button" className="link min-h-6" onClick={select}>
        Select {count < page.total ? "the first" : "all"} {formatCount(count)}
      </button>
      <InlineProblem problem={problem} />
    </>
  );
}

/** Selects the page or the whole list, and acts on what is selected. */
export function SelectionBar(props: SelectionBarProps): ReactNode {
  const { page, filters, selection } = props;
  const { findings } = selection;
  const checkbox = useRef<HTMLInputElement>(null);
  const [news, setNews] = useState("");
  const isHydrated = useHydrated();
  const open = findings.filter(({ state }) => state === "open");
  const setAside = findings.filter(isSetAside);
  const settingAside = useSelectionTriage(open, selection, finish);
  const restoring = useSelectionTriage(setAside, selection, finish);
  const shownCount = page.items.filter(selection.has).length;
  const unseenCount = findings.length - shownCount;

  /** The button that was pressed is now disabled, so the keyboard needs another place. */
  function finish(done: string): void {
    setNews(done);
    setTimeout(() => checkbox.current?.focus());
  }

  if (page.items.length + findings.length === 0 && !settingAside.problem && !restoring.problem) return null;
  const isTooMany = findings.length > MOST_SELECTED;
  const dialog = {
    triage: settingAside,
    label: "selected",
    subject: formatCounted(open.length, open.length < findings.length ? "open finding" : "finding"),
    disabled: open.length === 0 || isTooMany,
  };
  return (
    <section
      aria-label="Selection"
      className="sticky top-0 z-10 flex flex-wrap items-center gap-x-3 border-t bg-surface py-1 pr-2 pl-4 text-sm shadow-[0_1px_var(--color-line)]"
    >
      <label className="flex min-h-8 items-center gap-3">
        <input
          ref={(input) => {
            checkbox.current = input;
            if (input) input.indeterminate = shownCount > 0 && shownCount < page.items.length;
          }}
          type="checkbox"
          className="size-4 accent-ink"
          disabled={!isHydrated}
          checked={shownCount > 0 && shownCount === page.items.length}
          onChange={({ target }) => selection.set(page.items, target.checked)}
        />
        {page.total > page.items.length ? "Select this page" : "Select all"}
      </label>
      <p role="status" className="text-muted">
        {findings.length === 0 ? news : `${formatCount(findings.length)} selected`}
        {unseenCount > 0 && `, ${formatCount(unseenCount)} not on this page`}
        {isTooMany && `. The limit is ${formatCount(MOST_SELECTED)}.`}
      </p>
      {findings.length > 0 && (
        <>
          <SelectEveryPage {...props} />
          <button type="button" className="link min-h-6" onClick={() => selection.set(findings, false)}>
            Clear
          </button>
        </>
      )}
      <div className="ml-auto flex flex-wrap items-start">
        <FindingScript ids={findings.map(({ id }) => id)} disabled={findings.length === 0 || isTooMany} />
        <Needs role="operator">
          {(filters.state === "open" || filters.state === "all") && (
            <>
              <SetAside {...dialog} state="snoozed" />
              <SetAside {...dialog} state="dismissed" />
            </>
          )}
          {filters.state !== "open" && (
            <Restore triage={restoring} label="selected" disabled={setAside.length === 0 || isTooMany} />
          )}
        </Needs>
      </div>
    </section>
  );
}
