import clsx from "clsx";
import { ArrowDown, ArrowUp } from "lucide-react";
import type { ReactNode } from "react";
import { CardEmpty } from "./card.tsx";
import type { TermName } from "./glossary.ts";
import { Link } from "./link.tsx";
import { TableRows } from "./table-rows.tsx";
import { Term } from "./term.tsx";

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  /** Stands after the figure, in a cell of its own, so that the figures stay aligned. */
  margin?: (row: Row) => string | null;
  numeric?: boolean;
  /** Takes the width that the others leave. */
  fill?: boolean;
  /** The narrowest screen that shows it. */
  from?: "sm" | "md" | "lg" | "xl";
  term?: TermName;
  sort?: { href: string; order: "asc" | "desc" | null };
}

const SHOWN_FROM = { sm: "max-sm:hidden", md: "max-md:hidden", lg: "max-lg:hidden", xl: "max-xl:hidden" };
const ARIA_SORT = { asc: "ascending", desc: "descending" } as const;

interface PlacedColumn<Row> extends Column<Row> {
  /** On a phone, where the columns before it are hidden, it stands at the edge. */
  leadsOnPhone: boolean;
}

function cellClass<Row>({ numeric, fill, from, leadsOnPhone }: PlacedColumn<Row>): string {
  return clsx(
    "pr-4 first:pl-4 sm:not-last:pr-3 sm:not-first:pl-3",
    leadsOnPhone && "max-sm:pl-4",
    numeric ? "text-right tabular-nums" : "text-left",
    fill ? "w-full min-w-36 max-w-0" : "whitespace-nowrap",
    from && SHOWN_FROM[from],
  );
}

function Heading<Row>({ column }: { column: PlacedColumn<Row> }): ReactNode {
  const { header, sort, term, numeric } = column;
  const Arrow = sort?.order === "asc" ? ArrowUp : ArrowDown;
  return (
    <th
      scope="col"
      colSpan={column.margin ? 2 : undefined}
      aria-sort={sort?.order ? ARIA_SORT[sort.order] : undefined}
      className={clsx(cellClass(column), "h-8 font-medium text-muted text-xs")}
    >
      <span className={clsx("inline-flex items-center align-middle", numeric && "flex-row-reverse")}>
        {sort ? (
          <Link
            href={sort.href}
            scroll={false}
            className={clsx("inline-flex h-6 items-center gap-1 hover:text-ink", sort.order && "text-ink")}
          >
            {header}
            {sort.order && <Arrow className="size-3" aria-hidden />}
          </Link>
        ) : (
          header
        )}
        {term && (
          <span className="contents max-sm:hidden">
            <Term name={term} />
          </span>
        )}
      </span>
    </th>
  );
}

/** A column with a margin takes two cells. */
function looksOf<Row>(column: PlacedColumn<Row>): string[] {
  const look = clsx(cellClass(column), "py-1.5");
  if (!column.margin) return [look];
  const ofMargin = clsx(cellClass({ ...column, numeric: false }), "pl-1! text-muted text-xs tabular-nums");
  return [clsx(look, "pr-0!"), ofMargin];
}

function cellsOf<Row>(columns: Column<Row>[], row: Row): ReactNode[] {
  return columns.flatMap(({ cell, margin }) => (margin ? [cell(row), margin(row)] : [cell(row)]));
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  rowKey: (row: Row, position: number) => string | number;
  /** Scrolls within a fixed height. */
  capped?: boolean;
  /** Said in place of a table without rows. */
  empty?: ReactNode;
}

export function Table<Row>({ label, columns, rows, rowKey, capped, empty }: TableProps<Row>): ReactNode {
  if (empty && rows.length === 0) return <CardEmpty>{empty}</CardEmpty>;
  const leader = columns.find(({ from }) => !from);
  const placed = columns.map((column) => ({ ...column, leadsOnPhone: column === leader }));
  return (
    <section
      aria-label={`${label}, table`}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      className={clsx("relative overflow-auto border-t last:rounded-b-xl", capped && "max-h-80")}
    >
      <table aria-label={label} className="w-full text-sm">
        <thead className="sticky top-0 bg-subtle">
          <tr>
            {placed.map((column) => (
              <Heading key={column.header} column={column} />
            ))}
          </tr>
        </thead>
        <tbody>
          <TableRows
            looks={placed.flatMap(looksOf)}
            rows={rows.map((row, position) => [rowKey(row, position), ...cellsOf(columns, row)])}
          />
        </tbody>
      </table>
    </section>
  );
}

/** A server's or a channel's name, cut short. A narrow screen leaves it out. */
export function nameColumn<Row>(header: string, nameOf: (row: Row) => string | null): Column<Row> {
  const cell = (row: Row): ReactNode => (
    <span title={nameOf(row) ?? undefined} className="block max-w-44 truncate">
      {nameOf(row)}
    </span>
  );
  return { header, from: "md", cell };
}
