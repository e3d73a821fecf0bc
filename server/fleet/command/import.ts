import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { formatLogin } from "../../platform/connections/format.ts";
import type { Features } from "../../platform/feature.ts";
import { errorCode, Problem } from "../../platform/model/problem.ts";
import { typedPath, workingDir } from "../../platform/settings.ts";
import { type Column, formatTable, note, print, withProgress } from "../../platform/terminal/terminal.ts";
import { withStore } from "../../platform/terminal/with-store.ts";
import { formatOfName, readFleetFile } from "../file/read.ts";
import { importServers } from "../import.ts";
import { type FleetFormat, type ImportedServer, MAX_IMPORT_BYTES } from "../model/import.ts";

export interface ImportOptions {
  format?: FleetFormat;
  dryRun?: boolean;
}

/** Stops once past the limit, which is enough for the file to be refused. */
async function readBytes(path: string | null): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path ? createReadStream(path) : process.stdin) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_IMPORT_BYTES) break;
    }
  } catch (error) {
    // The path is not repeated: it may be a connection string, typed here in place of `add`.
    throw new Problem("invalid", `The file to import cannot be read (${errorCode(error)}).`, {
      fix: "Check its path, or give - for standard input.",
    });
  }
  return Buffer.concat(chunks);
}

async function readCertificate(folder: string, written: string): Promise<string> {
  const path = resolve(folder, written.replace(/^~(?=\/)/, homedir));
  const stats = await stat(path);
  if (!stats.isFile() || stats.size > MAX_IMPORT_BYTES)
    throw new Error("it is too large, or not a regular file");
  return readFile(path, "utf8");
}

const COLUMNS: Column<ImportedServer>[] = [
  { title: "RESULT", align: "left", cell: ({ outcome }) => outcome },
  { title: "NAME", align: "left", cell: ({ name }) => name },
  { title: "ADDRESS", align: "left", cell: ({ address }) => formatLogin(address) },
  { title: "CHANGES", align: "left", cell: ({ changedFields }) => changedFields.join(", ") },
];

function report(servers: ImportedServer[], dryRun: boolean): string {
  const counts = ["added", "changed", "unchanged"].map(
    (kind) => `${servers.filter(({ outcome }) => outcome === kind).length} ${kind}`,
  );
  const ending = dryRun ? " This was a dry run: nothing was saved." : "";
  return `${formatTable(COLUMNS, servers)}\n\n${counts.join(", ")}.${ending}`;
}

export async function serversImport(
  features: Features,
  written: string,
  { format, dryRun = false }: ImportOptions,
): Promise<void> {
  const path = written === "-" ? null : typedPath(written);
  const folder = path ? dirname(path) : workingDir(process.env);
  const file = await readFleetFile(await readBytes(path), {
    format: format ?? formatOfName(written),
    readPath: (certificate) => readCertificate(folder, certificate),
  });
  for (const { line, message } of file.notes) note(`Line ${line}: ${message}`);
  print(
    report(
      await withStore(features, (call) => withProgress("Importing", importServers(call, file, { dryRun }))),
      dryRun,
    ),
  );
}
