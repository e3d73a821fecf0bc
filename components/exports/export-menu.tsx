"use client";

import { Download } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import type { ReactNode } from "react";
import { InlineProblem } from "@/components/ui/notice.tsx";
import { EXPORT_FORMATS } from "@/server/platform/exports/model.ts";
import { Button } from "../ui/button.tsx";
import { MENU_ITEM, Menu } from "../ui/menu.tsx";
import { useDownload } from "./use-download.ts";

const FORMAT_LABELS = { csv: "CSV", json: "JSON", markdown: "Markdown" };
type Format = keyof typeof FORMAT_LABELS;

export interface Exportable {
  /** What the file will hold. */
  label: string;
  /** Of the list under `/api/v1`, without `/export`. */
  path: string;
  /** The filters in force. Null and undefined stand for none. */
  query?: object;
  formats?: readonly Format[];
}

function pathOf({ path, query }: Exportable, format: Format): string {
  const given = Object.entries({ ...query, format }).filter(
    ([, value]) => value !== null && value !== undefined,
  );
  return `${path}/export?${new URLSearchParams(given)}`;
}

/** `others` are further things that the same card shows. */
export function ExportMenu({ others = [], ...first }: Exportable & { others?: Exportable[] }): ReactNode {
  const { download, pending, problem } = useDownload();
  return (
    <>
      <InlineProblem problem={problem} />
      <Menu
        trigger={
          <Button variant="quiet" icon={<Download />} busy={pending} className="px-2!">
            Export
          </Button>
        }
      >
        {[first, ...others].map((one) => (
          <DropdownMenu.Group
            key={one.path}
            aria-label={one.label}
            className="not-first:mt-1 not-first:border-t not-first:pt-1"
          >
            <DropdownMenu.Label className="truncate px-2 py-1 text-muted text-xs">
              {one.label}
            </DropdownMenu.Label>
            {(one.formats ?? EXPORT_FORMATS).map((format) => (
              <DropdownMenu.Item
                key={format}
                onSelect={() => download(pathOf(one, format))}
                className={MENU_ITEM}
              >
                {FORMAT_LABELS[format]}
              </DropdownMenu.Item>
            ))}
          </DropdownMenu.Group>
        ))}
      </Menu>
    </>
  );
}
