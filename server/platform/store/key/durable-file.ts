import { randomBytes } from "node:crypto";
import { type FileHandle, link, open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { errorCode } from "../../model/problem.ts";

async function syncFolderOf(path: string): Promise<void> {
  const folder = await open(dirname(path), "r");
  await folder.sync().finally(() => folder.close());
}

export async function renameDurably(from: string, to: string): Promise<void> {
  await rename(from, to);
  await syncFolderOf(to);
}

/** A link fails if the name is taken. Some network and removable disks have no links. */
async function claimName(draft: string, path: string): Promise<void> {
  await link(draft, path).catch((error: unknown) => {
    if (!["EPERM", "ENOTSUP", "ENOSYS"].includes(errorCode(error) ?? "")) throw error;
    return rename(draft, path);
  });
}

/** The file appears whole and on disk, or not at all, and only its owner can read it. Fails with EEXIST unless it may replace. */
export async function writeDurably<Result>(
  path: string,
  write: (file: FileHandle) => Promise<Result>,
  { replaces = false } = {},
): Promise<Result> {
  const draft = `${path}.${randomBytes(4).toString("hex")}.partial`;
  const file = await open(draft, "wx", 0o600);
  try {
    const result = await write(file);
    await file.sync();
    await (replaces ? rename : claimName)(draft, path);
    await syncFolderOf(path);
    return result;
  } finally {
    await file.close();
    await rm(draft, { force: true });
  }
}
