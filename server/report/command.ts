import { writeFile } from "node:fs/promises";
import { chooseServer } from "../fleet/command/choose-server.ts";
import { errorCode, Problem } from "../platform/model/problem.ts";
import { typedPath } from "../platform/settings.ts";
import { note, print, showProgress } from "../platform/terminal/terminal.ts";
import { allServers, withExistingApi } from "../platform/terminal/with-api.ts";

export interface ReportOptions {
  output?: string;
}

export async function report(wanted: string, { output }: ReportOptions): Promise<void> {
  if (output === undefined && process.stdout.isTTY) {
    throw new Problem("invalid", "A report is an HTML file, which a terminal cannot show.", {
      fix: "Add --output FILE, or send standard output to a file.",
    });
  }
  const { text } = await withExistingApi(async (api) => {
    const { id, name } = chooseServer(await allServers(api), wanted);
    showProgress(`Reading the figures of ${name}`);
    return api.getServerReport(id);
  });
  if (output === undefined) return print(text);
  await writeFile(typedPath(output), text).catch((cause: unknown) => {
    throw new Problem("invalid", `The report could not be written to ${output} (${errorCode(cause)}).`, {
      fix: "Name a file in a folder that exists, and that you may write to.",
      cause,
    });
  });
  note(`Wrote ${output}.`);
}
