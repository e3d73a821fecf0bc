import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { sum } from "../platform/model/sums.ts";
import type { CpuTime } from "./model.ts";

// Who else used the CPU while a cell was timed, by Linux's accounts. The load average cannot tell: it lags by a
// minute, and it counts the lab's own processes.

/** /proc counts in hundredths of a second. */
const TICK_MS = 10;

const readOrNull = (path: string): Promise<string | null> => readFile(path, "utf8").catch(() => null);

/** The CPU time of these postmasters and their children, living or not. Null if one of them cannot be seen. */
async function serversMs(dataDirs: string[]): Promise<number | null> {
  const pidFiles = await Promise.all(dataDirs.map((dir) => readOrNull(join(dir, "postmaster.pid"))));
  const unseen = new Set(pidFiles.map((text) => Number.parseInt(text ?? "", 10)));
  const postmasters = new Set(unseen);
  let ticks = 0;
  for (const pid of (await readdir("/proc").catch(() => [])).map(Number).filter(Number.isInteger)) {
    const stat = await readOrNull(`/proc/${pid}/stat`);
    if (stat === null) continue;
    // The fields follow the program's name, which may hold anything.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    unseen.delete(pid);
    // utime, stime, cutime and cstime.
    if (postmasters.has(pid) || postmasters.has(Number(fields[1])))
      ticks += sum(fields.slice(11, 15).map(Number));
  }
  return unseen.size === 0 ? ticks * TICK_MS : null;
}

/** Running totals. Interrupts are left out of the others' time, since the lab's own reads cause them. */
async function readCpuTime(dataDirs: string[]): Promise<CpuTime | null> {
  const labMs = await serversMs(dataDirs);
  const line = /^cpu +(.*)/.exec((await readOrNull("/proc/stat")) ?? "")?.[1];
  if (labMs === null || line === undefined) return null;
  const own = process.cpuUsage();
  const times = line.split(" ", 8).map((ticks) => Number(ticks) * TICK_MS);
  const [user = 0, nice = 0, system = 0, , , , , stolenMs = 0] = times;
  const otherMs = user + nice + system - labMs - Math.round((own.user + own.system) / 1000);
  return { totalMs: sum(times), otherMs, stolenMs };
}

/** What `work` gives, and how the CPU was used meanwhile. `dataDirs` are those of the lab's running servers. */
export async function withCpuTime<Result>(
  dataDirs: string[],
  work: () => Promise<Result>,
): Promise<Result & { cpuTime: CpuTime | null }> {
  const before = await readCpuTime(dataDirs);
  const result = await work();
  const after = await readCpuTime(dataDirs);
  const cpuTime = before &&
    after && {
      totalMs: after.totalMs - before.totalMs,
      otherMs: after.otherMs - before.otherMs,
      stolenMs: after.stolenMs - before.stolenMs,
    };
  return { ...result, cpuTime };
}
