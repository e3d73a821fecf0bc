import { useRequest } from "@/components/live/use-request.ts";
import type { ProblemBody } from "@/server/platform/model/problem.ts";

const CUT_SHORT: ProblemBody = {
  code: "unavailable",
  message: "The download was incomplete, so nothing was saved.",
  fix: "Check that Leafwatch is running, then try again.",
  fields: {},
};

/** Some browsers read the address only after they have asked where to save. */
const KEPT_MS = 60_000;

async function save(path: string): Promise<ProblemBody | null> {
  const response = await fetch(`/api/v1${path}`);
  if (!response.ok) return (await response.json()).error ?? CUT_SHORT;
  const link = document.createElement("a");
  link.download = response.headers.get("content-disposition")?.match(/filename="(.+)"/)?.[1] ?? "";
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MS);
  return null;
}

interface Downloader {
  /** Takes a path under `/api/v1`. */
  download(path: string): Promise<unknown>;
  pending: boolean;
  problem: ProblemBody | null;
}

/** In place of a plain link, which could show neither that a long export is under way nor why one failed. */
export function useDownload(): Downloader {
  const { track, pending, problem } = useRequest();
  return { download: (path) => track(save(path).catch(() => CUT_SHORT)), pending, problem };
}
