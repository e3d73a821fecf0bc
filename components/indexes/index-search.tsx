"use client";

import clsx from "clsx";
import { Search } from "lucide-react";
import { useRouter } from "next/navigation";
import {
  type KeyboardEvent,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useId,
  useRef,
  useState,
} from "react";
import { FindingBadges } from "@/components/findings/finding-badges.tsx";
import { IndexPlace } from "@/components/findings/finding-parts.tsx";
import { useHydrated } from "@/components/live/clock.tsx";
import { CONTROL } from "@/components/ui/field.tsx";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes, formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import type { MeasuredTable } from "@/server/tables/model.ts";
import { type Matches, useIndexSearch } from "./use-index-search.ts";

function isShortcut({ key, ctrlKey, metaKey, altKey, target }: globalThis.KeyboardEvent): boolean {
  const within = (selector: string): boolean =>
    target instanceof Element && target.closest(selector) !== null;
  if (altKey || within("[role=dialog], [role=alertdialog]")) return false;
  return ctrlKey || metaKey ? key === "k" || key === "K" : key === "/" && !within("input, textarea, select");
}

function describe(matches: Matches | null): string {
  if (!matches) return "Searching…";
  const { problem, total, tableTotal, search } = matches;
  if (problem) return `${problem.message} ${problem.fix ?? ""}`;
  if (total + tableTotal === 0) return `No index, table or schema has “${search}” in its name.`;
  const counts = [
    total > 0 && formatCounted(total, "index", "indexes"),
    tableTotal > 0 && `${formatCounted(tableTotal, "table")} without an index`,
  ];
  return `${counts.filter(Boolean).join(", and ")}. Choose with the arrow keys and Enter.`;
}

function isIndex(match: WatchedIndex | MeasuredTable): match is WatchedIndex {
  return "accessMethod" in match;
}

function hrefOf(match: WatchedIndex | MeasuredTable): string {
  return `/${isIndex(match) ? "indexes" : "tables"}/${match.id}`;
}

function Match({ match }: { match: WatchedIndex | MeasuredTable }): ReactNode {
  return (
    <>
      <span className="flex flex-wrap items-baseline gap-x-2">
        <span className="wrap-anywhere font-medium">
          {isIndex(match) ? match.name : `${match.schema}.${match.name}`}
        </span>
        <FindingBadges findings={match.findings} />
        <span className="ml-auto text-muted text-xs tabular-nums">
          {formatBytes(match.latest?.sizeBytes ?? null)}
        </span>
      </span>
      {isIndex(match) ? (
        <IndexPlace index={match} />
      ) : (
        <span className="wrap-anywhere text-muted text-xs">
          {match.serverName} · {match.database} · a table without an index
        </span>
      )}
    </>
  );
}

export function IndexSearch(): ReactNode {
  const router = useRouter();
  const listId = useId();
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useState("");
  const [isOpen, setIsOpen] = useState(false);
  const [position, setPosition] = useState(0);
  // Enter can come before the answer does, and must never open a match of earlier text.
  const [awaitsAnswer, setAwaitsAnswer] = useState(false);
  const search = text.trim();
  const { matches, loadMore } = useIndexSearch(search);
  const indexes = matches?.indexes ?? [];
  const moreCount = Math.max(0, (matches?.total ?? 0) - indexes.length);
  const options = [...indexes, ...(moreCount > 0 ? [null] : []), ...(matches?.tables ?? [])];
  const isShown = isOpen && search !== "";
  const isExpanded = isShown && options.length > 0;
  const isAnswered = matches?.search === search;
  const active = Math.min(position, options.length - 1);

  function choose(chosen: number): void {
    const match = options[chosen];
    setPosition(Math.max(0, chosen));
    if (match === null) loadMore();
    if (!match) return;
    setText("");
    input.current?.blur();
    router.push(hrefOf(match));
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.nativeEvent.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const step = event.key === "ArrowDown" ? 1 : -1;
      if (isExpanded) setPosition((active + step + options.length) % options.length);
      setIsOpen(true);
    } else if (event.key === "Enter") {
      if (!isShown) setIsOpen(true);
      else if (isAnswered) choose(active);
      else setAwaitsAnswer(true);
    } else if (event.key === "Escape") {
      if (isShown) setIsOpen(false);
      else if (text !== "") setText("");
      else input.current?.blur();
    } else return;
    event.preventDefault();
  }

  const chooseFirst = useEffectEvent(() => isShown && choose(0));
  useEffect(() => {
    if (!awaitsAnswer || !isAnswered) return;
    setAwaitsAnswer(false);
    chooseFirst();
  }, [awaitsAnswer, isAnswered]);

  useEffect(() => {
    if (isExpanded) document.getElementById(`${listId}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [isExpanded, listId, active]);

  useEffect(() => {
    function focus(event: globalThis.KeyboardEvent): void {
      if (!isShortcut(event)) return;
      event.preventDefault();
      input.current?.focus();
      input.current?.select();
    }
    document.addEventListener("keydown", focus);
    return () => document.removeEventListener("keydown", focus);
  }, []);

  return (
    <search className="min-w-0 max-lg:grow max-lg:basis-0 lg:w-40 xl:w-64">
      <div className="relative">
        <Search
          className="pointer-events-none absolute top-2.25 left-2.5 size-3.5 text-baseline"
          aria-hidden
        />
        <input
          ref={input}
          role="combobox"
          aria-label="Find an index or table"
          aria-keyshortcuts="/ Control+K Meta+K"
          aria-autocomplete="list"
          aria-expanded={isExpanded}
          aria-controls={listId}
          aria-activedescendant={isExpanded ? `${listId}-${active}` : undefined}
          placeholder="Find an index or table"
          autoComplete="off"
          autoCapitalize="none"
          spellCheck={false}
          maxLength={200}
          disabled={!useHydrated()}
          value={text}
          onChange={({ target }) => {
            setText(target.value);
            setPosition(0);
            setAwaitsAnswer(false);
            setIsOpen(true);
          }}
          onFocus={() => setIsOpen(true)}
          onBlur={() => setIsOpen(false)}
          onKeyDown={onKeyDown}
          className={clsx(CONTROL, "peer pl-8")}
        />
        <kbd
          aria-hidden
          className="pointer-events-none absolute top-1.75 right-2 rounded border px-1.5 font-sans text-muted text-xs not-peer-placeholder-shown:hidden peer-focus:hidden max-xl:hidden"
        >
          /
        </kbd>
      </div>
      <div
        className={
          isShown
            ? "absolute top-12 right-4 z-30 overflow-hidden rounded-lg border border-line-strong bg-surface text-sm shadow-lg max-sm:left-4 sm:right-8 sm:w-lg"
            : "sr-only"
        }
      >
        <div
          id={listId}
          role="listbox"
          aria-label="Matching indexes"
          hidden={!isExpanded}
          tabIndex={-1}
          // Keeps the focus in the input, whose blur would close the list before the click lands.
          onMouseDown={(event) => event.preventDefault()}
          className="max-h-[60vh] overflow-y-auto border-b p-1"
        >
          {isExpanded &&
            options.map((match, at) => (
              // biome-ignore lint/a11y/useKeyWithClickEvents: the input takes the keys
              <div
                key={match ? hrefOf(match) : "more"}
                id={`${listId}-${at}`}
                role="option"
                tabIndex={-1}
                aria-selected={at === active}
                onClick={() => choose(at)}
                className="flex cursor-pointer flex-col rounded-md px-2.5 py-1.5 ring-accent ring-inset hover:bg-subtle aria-selected:bg-subtle aria-selected:ring"
              >
                {match ? <Match match={match} /> : `Show more: ${formatCount(moreCount)} left`}
              </div>
            ))}
        </div>
        <p aria-live="polite" className="wrap-anywhere px-3.5 py-2 text-muted text-xs">
          {isShown && describe(matches)}
        </p>
      </div>
    </search>
  );
}
