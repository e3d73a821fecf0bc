import { createHash } from "node:crypto";
import { join } from "node:path";
import { cacheDir } from "./data-folder.ts";
import { stageExtension } from "./extension.ts";
import { describeTarget, readSource } from "./extension-build.ts";

/** As `stageExtension`, into the cache, where each version of the source and the server is built once. */
export async function stageCachedExtension(
  pgConfig: string,
  onProgress?: (line: string) => void,
): Promise<Record<string, string>> {
  const target = await describeTarget(pgConfig);
  const { digest } = await readSource(target);
  const build = createHash("sha256").update(`${digest}${target.libraryDir}`).digest("hex").slice(0, 16);
  return stageExtension({ pgConfig, into: join(cacheDir(), "extension", build), onProgress });
}
