import { formatCount, formatCounted } from "../../platform/format/quantities.ts";
import { describeLoad } from "../format.ts";
import type { CpuTime, LabCell, MachineLoad } from "../model.ts";

/** The kernel counts in ticks of 10 ms, so a share of less than 100 ticks is mostly rounding. */
const LEAST_TOTAL_MS = 1000;
/** Above what the store, a browser that follows the run, and the kernel's threads take. */
const BUSY_OTHER_PERCENT = 20;
/** Stolen time stops the very core that a scan runs on, so less of it does harm. */
const BUSY_STOLEN_PERCENT = 5;

/** Null if the CPU time is not known, or too short to judge by. */
export function loadDuring(cells: LabCell[]): MachineLoad | null {
  const total = (name: keyof CpuTime): number =>
    cells.reduce((sum, { cpuTime }) => sum + (cpuTime?.[name] ?? 0), 0);
  if (total("totalMs") < LEAST_TOTAL_MS) return null;
  const percent = (name: keyof CpuTime): number =>
    Math.min(100, Math.max(0, (100 * total(name)) / total("totalMs")));
  return { otherCpuPercent: percent("otherMs"), stolenCpuPercent: percent("stolenMs") };
}

function isBusy(load: MachineLoad | null): load is MachineLoad {
  if (load === null) return false;
  return load.otherCpuPercent >= BUSY_OTHER_PERCENT || load.stolenCpuPercent >= BUSY_STOLEN_PERCENT;
}

/** A burst that spoils a few cells counts too, though the run's average would hide it. */
export function warnOfLoad(cells: LabCell[]): string | null {
  const measured = cells.filter(({ status }) => status === "measured");
  const affected = isBusy(loadDuring(measured))
    ? measured
    : measured.filter((cell) => isBusy(loadDuring([cell])));
  const load = loadDuring(affected);
  if (load === null) return null;
  const when =
    affected === measured
      ? "this run"
      : `${formatCount(affected.length)} of ${formatCounted(measured.length, "cell")}`;
  return `The machine was busy during ${when}: ${describeLoad(load)}. Repeat the run on a quiet machine before you rely on its figures.`;
}
