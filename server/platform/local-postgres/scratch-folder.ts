import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, realpath, rm } from "node:fs/promises";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findClosedFolder, prepareDataDir } from "./data-folder.ts";
import { cleanEnvironment } from "./program.ts";

export interface ScratchFolder {
  path: string;
  remove(): Promise<void>;
}

// Its input closes when we end, however that happens. It then stops every server in the folder, after
// checking that the pid still is that server's, and deletes the folder.
const WATCHDOG = `
read -r _
[ -d "$FOLDER" ] || exit 0
sleep 1
serves() {
  { tr '\\0' ' ' <"/proc/$1/cmdline" || ps -ww -o args= -p "$1"; } | grep -qF -- "$FOLDER"
}
find "$FOLDER" -name postmaster.pid | while IFS= read -r file; do
  pid=$(head -n 1 "$file")
  sockets=$(sed -n 5p "$file")
  serves "$pid" && kill -QUIT "$pid"
  while serves "$pid"; do sleep 1; done
  case $sockets in /tmp/leafwatch-*) rmdir "$sockets" ;; esac
done
rm -rf "$FOLDER" || { sleep 5; rm -rf "$FOLDER"; }
`;

async function temporaryFolder(): Promise<string> {
  const usual = await realpath(tmpdir());
  return (await findClosedFolder(usual)) === null ? usual : "/tmp";
}

/** A folder that a server can use. It goes, with any server in it, when this process ends, even by SIGKILL. */
export async function createScratchFolder(parent?: string): Promise<ScratchFolder> {
  const path = await realpath(await mkdtemp(join(parent ?? (await temporaryFolder()), "leafwatch-scratch-")));
  const watchdog = spawn("/bin/sh", ["-c", WATCHDOG], {
    cwd: "/",
    env: { ...cleanEnvironment(), PATH: "/usr/bin:/bin", FOLDER: path },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  await once(watchdog, "spawn");
  watchdog.unref();
  (watchdog.stdin as Socket).unref().on("error", () => {});

  async function remove(): Promise<void> {
    await rm(path, { recursive: true, force: true });
    watchdog.stdin.destroy();
  }

  await prepareDataDir(path).catch(async (error: unknown) => {
    await remove();
    throw error;
  });
  return { path, remove };
}
