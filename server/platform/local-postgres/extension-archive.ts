import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { createTar } from "nanotar";
import { PACKAGE_ROOT, VERSION } from "../package.ts";
import { type ExtensionFile, readSourceFiles } from "./extension-build.ts";

/** The same wherever it is made. The time is in the past on every host, and is not 0, of which tar warns. */
const ATTRIBUTES = { mode: "644", uid: 0, gid: 0, mtime: Date.UTC(2020, 0, 1) };
const RECORD_BYTES = 10_240;
const DOCUMENTS = { LICENSE: "LICENSE", "README.md": "extension/README.md" };

/** The extension's source as a .tar.gz, for a database host that has no Node.js. */
export async function archiveExtension(): Promise<ExtensionFile> {
  const folder = `leafwatch-extension-${VERSION}`;
  const documents = await Promise.all(
    Object.entries(DOCUMENTS).map(async ([name, path]) => ({
      name,
      content: await readFile(join(PACKAGE_ROOT, path)),
    })),
  );
  const entries = [...documents, ...(await readSourceFiles())].map(({ name, content }) => ({
    name: `${folder}/${name}`,
    data: content,
  }));
  // nanotar only pads to a whole record, which can leave no room for the two empty blocks that end a tar file.
  const tar = Buffer.concat([createTar(entries, { attrs: ATTRIBUTES }), Buffer.alloc(RECORD_BYTES)]);
  return { name: `${folder}.tar.gz`, content: gzipSync(tar) };
}
