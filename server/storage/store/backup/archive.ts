import { createHash } from "node:crypto";
import { pipeline, Readable } from "node:stream";
import { createGunzip, createGzip } from "node:zlib";
import { describeError, errorCode, Problem } from "../../../platform/model/problem.ts";
import { VERSION } from "../../../platform/package.ts";
import { type BackedUpTable, type Manifest, manifestSchema } from "./manifest.ts";

// A backup is gzipped text:
//   leafwatch backup 1
//   the manifest, as JSON on one line
//   for each table: its rows in COPY's text format, which every major reads, and then the line \.
//   sha256 DIGEST, of all that came before

const TITLE = "leafwatch backup ";
const FORMAT = "1";
const END_OF_TABLE = "\\.\n";
/** COPY doubles each backslash in a value and escapes each line break, so no row holds this. */
const LAST_ROW_AND_END = `\n${END_OF_TABLE}`;
const MAX_MANIFEST_BYTES = 32 * 1024 * 1024;
const MAX_SHORT_LINE_BYTES = 80;
const CHUNK_BYTES = 256 * 1024;
const GZIP_FIRST_BYTE = 0x1f;

type Bytes = AsyncIterable<Buffer>;

async function* archiveText(manifest: Manifest, rowsOf: (table: BackedUpTable) => Bytes): Bytes {
  async function* body(): Bytes {
    yield Buffer.from(`${TITLE}${FORMAT}\n${JSON.stringify(manifest)}\n`);
    for (const table of manifest.tables) {
      yield* rowsOf(table);
      yield Buffer.from(END_OF_TABLE);
    }
  }
  const hash = createHash("sha256");
  for await (const chunk of body()) {
    hash.update(chunk);
    yield chunk;
  }
  yield Buffer.from(`sha256 ${hash.digest("hex")}\n`);
}

/** An error on either side ends both, and is thrown to whoever reads the result. */
function through(source: Bytes, transform: NodeJS.ReadWriteStream): Bytes {
  return pipeline(Readable.from(source, { objectMode: false }), transform, () => undefined) as Bytes;
}

export function writeArchive(manifest: Manifest, rowsOf: (table: BackedUpTable) => Bytes): Bytes {
  // The fastest level: the snapshot holds VACUUM and pruning back for as long as this takes.
  return through(archiveText(manifest, rowsOf), createGzip({ level: 1, chunkSize: CHUNK_BYTES }));
}

/** A download or a file manager may have unpacked it. */
async function* unpacked(source: Bytes): Bytes {
  const chunks = source[Symbol.asyncIterator]();
  const first = await chunks.next();
  if (first.done) return;
  async function* whole(): Bytes {
    yield first.value;
    yield* { [Symbol.asyncIterator]: () => chunks };
  }
  const isPacked = first.value[0] === GZIP_FIRST_BYTE;
  yield* isPacked ? through(whole(), createGunzip({ chunkSize: CHUNK_BYTES })) : whole();
}

function unusable(cause: string): Problem {
  return new Problem("invalid", `The backup ${cause}.`, {
    fix: "Nothing was restored. Copy the file again, byte for byte, or use another backup.",
  });
}

export function newerBackup(): Problem {
  return new Problem(
    "conflict",
    `The backup was made by a newer release of Leafwatch than this one, ${VERSION}.`,
    {
      fix: "Nothing was restored. Upgrade Leafwatch first.",
    },
  );
}

/** Call `manifest`, then `rows` once for each table, then `end`. Until that has passed, nothing is proven. */
export class ArchiveReader {
  readonly #chunks: AsyncIterator<Buffer>;
  readonly #hash = createHash("sha256");
  #held: Buffer = Buffer.alloc(0);

  constructor(source: Bytes) {
    this.#chunks = unpacked(source)[Symbol.asyncIterator]();
  }

  /** False at the end of the file. */
  async #readMore(): Promise<boolean> {
    const next = await this.#chunks.next().catch((error: unknown) => {
      if (errorCode(error) === "Z_BUF_ERROR") throw unusable("is cut short");
      throw errorCode(error)?.startsWith("Z_") ? unusable(`is damaged: ${describeError(error)}`) : error;
    });
    if (!next.done) this.#held = Buffer.concat([this.#held, next.value]);
    return !next.done;
  }

  #take(lengthBytes: number): Buffer {
    const taken = this.#held.subarray(0, lengthBytes);
    this.#held = this.#held.subarray(lengthBytes);
    this.#hash.update(taken);
    return taken;
  }

  /** Null if the file ends first. */
  async #line(maxBytes: number): Promise<string | null> {
    while (!this.#held.includes("\n") && this.#held.length <= maxBytes) {
      if (!(await this.#readMore())) return null;
    }
    return this.#take(this.#held.indexOf("\n") + 1 || maxBytes).toString();
  }

  async manifest(): Promise<Manifest> {
    const title = (await this.#line(MAX_SHORT_LINE_BYTES)) ?? "";
    if (!title.startsWith(TITLE)) {
      throw new Problem("invalid", "The file is not a Leafwatch backup.", {
        fix: "Give one that `leafwatch backup` wrote, as it wrote it.",
      });
    }
    const format = title.slice(TITLE.length, -1);
    if (format !== FORMAT)
      throw /^\d+$/.test(format) ? newerBackup() : unusable("was corrupted by a text conversion");
    const line = await this.#line(MAX_MANIFEST_BYTES);
    if (line === null) throw unusable("is cut short");
    try {
      return manifestSchema.parse(JSON.parse(line));
    } catch {
      throw unusable("is damaged: its list of contents cannot be read");
    }
  }

  /** The next table's rows, in chunks that may end anywhere. */
  async *rows(): Bytes {
    for (let isAtStart = true; ; ) {
      if (isAtStart && this.#held.toString("latin1", 0, END_OF_TABLE.length) === END_OF_TABLE) break;
      const at = this.#held.indexOf(LAST_ROW_AND_END);
      if (at >= 0) {
        yield this.#take(at + 1);
        break;
      }
      // What is kept back may be the start of the mark.
      if (this.#held.length > LAST_ROW_AND_END.length) {
        isAtStart = false;
        yield this.#take(this.#held.length - LAST_ROW_AND_END.length);
      }
      if (!(await this.#readMore())) throw unusable("is cut short");
    }
    this.#take(END_OF_TABLE.length);
  }

  async end(): Promise<void> {
    const expected = `sha256 ${this.#hash.copy().digest("hex")}\n`;
    const found = await this.#line(MAX_SHORT_LINE_BYTES);
    if (found === null) throw unusable("is cut short");
    if (found !== expected) throw unusable("is damaged: its checksum does not match");
    if (this.#held.length > 0 || (await this.#readMore()))
      throw unusable("is damaged: something follows its end");
  }
}

/** Reads a backup through, and throws unless it is whole. */
export async function checkArchive(source: Bytes, onTable: (table: string) => void): Promise<Manifest> {
  const archive = new ArchiveReader(source);
  const manifest = await archive.manifest();
  for (const { name } of manifest.tables) {
    for await (const _ of archive.rows()) onTable(name);
  }
  await archive.end();
  return manifest;
}
