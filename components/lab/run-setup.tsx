import type { ReactNode } from "react";
import { WORKLOAD_LABELS } from "@/server/lab/format.ts";
import type { LabCell, LabRun } from "@/server/lab/model.ts";
import { formatBytes, formatCount, formatPercent, UNKNOWN } from "@/server/platform/format/quantities.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { type Fact, Facts } from "../ui/facts.tsx";
import { distinct, groupsOf } from "./cell-selection.ts";

function inOrder(values: string[]): string {
  const sorted = distinct(values).toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return sorted.join(", ") || UNKNOWN;
}

export function setupFacts({ machine, postgresVersions, request, cells, load }: LabRun): Fact[] {
  return [
    ["Processor", machine.processor ?? UNKNOWN],
    ["Cores and memory", `${formatCount(machine.cores)}, ${formatBytes(machine.memoryBytes)}`],
    [
      "Operating system",
      // The font would set the x of x86 as a multiplication sign.
      <span key="system" className="[font-variant-ligatures:none]">
        {machine.operatingSystem}
      </span>,
    ],
    ["Load average at the start", machine.loadAverage?.toFixed(2) ?? UNKNOWN],
    ["CPU used by other processes", formatPercent(load?.otherCpuPercent ?? null, 0)],
    ["CPU steal", formatPercent(load?.stolenCpuPercent ?? null, 0)],
    ["Folder", request.folder ?? "Leafwatch's data folder"],
    ["File system", machine.fileSystem ?? UNKNOWN],
    ["PostgreSQL", inOrder(postgresVersions)],
    ["Rounds", inOrder(cells.map(({ rounds }) => String(rounds)))],
  ];
}

/** Every value that a setting had in some cell. */
function settingFacts(cells: LabCell[]): Fact[] {
  const names = distinct(cells.flatMap(({ settings }) => Object.keys(settings))).toSorted();
  return names.map((name) => [name, inOrder(cells.flatMap(({ settings }) => settings[name] ?? []))]);
}

export function RunSetup({ run }: { run: LabRun }): ReactNode {
  const settings = settingFacts(run.cells);
  return (
    <Card title="Hardware, versions and settings">
      <CardBody>
        <Facts facts={setupFacts(run)} />
      </CardBody>
      {settings.length > 0 && (
        <Disclosure label="PostgreSQL settings">
          <div className="px-4 pb-4">
            <Facts facts={settings} />
          </div>
        </Disclosure>
      )}
    </Card>
  );
}

export function PublishedSources({ cells }: { cells: LabCell[] }): ReactNode {
  const cited = cells.filter(({ published }) => published !== null);
  if (cited.length === 0) return null;
  return (
    <Card
      title="Sources of the published figures"
      description="They were measured on other hardware, so expect similar trends here, but not the same figures."
    >
      <Disclosure label="Show the sources">
        <ul className="flex flex-col gap-2 px-4 pb-4 text-sm">
          {groupsOf(cited, ({ published }) => published?.source ?? "").map(([source, own]) => (
            <li key={source} className="grid gap-x-6 md:grid-cols-[13rem_1fr]">
              <span className="text-muted">
                {distinct(own.map(({ workload }) => WORKLOAD_LABELS[workload])).join(", ")}
              </span>
              {source}.
            </li>
          ))}
        </ul>
      </Disclosure>
    </Card>
  );
}
