import { randomBytes } from "node:crypto";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { createClusterFiles } from "../server/platform/local-postgres/cluster-files.ts";
import type { Installation } from "../server/platform/local-postgres/installation.ts";
import { runProgram } from "../server/platform/local-postgres/program.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";

// Copying a new cluster takes a tenth of the work of initdb, so a process runs that once for each major.

const CONTROL_BYTES = 512;
const FIRST_SEGMENT = "pg_wal/000000010000000000000001";
/** Where the header of a WAL segment repeats the system identifier, which opens pg_control. */
const SEGMENT_IDENTIFIER_OFFSET = 24;

const templates = new Map<number, Promise<string>>();

async function createTemplate(installation: Installation): Promise<string> {
  const { path } = await createScratchFolder();
  await createClusterFiles(path, installation, false);
  return path;
}

function crc32c(bytes: Buffer): number {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit += 1) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  }
  return ~crc >>> 0;
}

/** Leafwatch takes servers with one system identifier for copies of one cluster. PostgreSQL checks this edit as it starts. */
async function renewSystemIdentifier(dataDir: string): Promise<void> {
  const control = await open(join(dataDir, "global/pg_control"), "r+");
  const segment = await open(join(dataDir, FIRST_SEGMENT), "r+");
  try {
    const { buffer } = await control.read(Buffer.alloc(CONTROL_BYTES), 0, CONTROL_BYTES, 0);
    // The checksum follows all that it covers, which is more in some majors than in others.
    let end = 8;
    while (buffer.readUInt32LE(end) !== crc32c(buffer.subarray(0, end))) end += 4;
    randomBytes(4).copy(buffer);
    buffer.writeUInt32LE(crc32c(buffer.subarray(0, end)), end);
    await control.write(buffer, 0, CONTROL_BYTES, 0);
    await segment.write(buffer, 0, 8, SEGMENT_IDENTIFIER_OFFSET);
  } finally {
    await Promise.all([control.close(), segment.close()]);
  }
}

/** As `createClusterFiles`, but all clusters of a major start with one password. */
export async function copyClusterFiles(dir: string, installation: Installation): Promise<void> {
  const template = templates.get(installation.major) ?? createTemplate(installation);
  templates.set(installation.major, template);
  const from = await template;
  await runProgram("cp", ["-Rp", join(from, "data"), join(from, "password"), dir]);
  await renewSystemIdentifier(join(dir, "data"));
}
