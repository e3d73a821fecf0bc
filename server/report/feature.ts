import { writeFile } from "node:fs/promises";
import type { Command } from "commander";
import { chooseServer } from "../fleet/command/servers.ts";
import { allServers } from "../fleet/store/servers.ts";
import type { Feature, Features } from "../platform/feature.ts";
import { forViewer } from "../platform/http/endpoint.ts";
import { errorCode, Problem } from "../platform/model/problem.ts";
import { typedPath } from "../platform/settings.ts";
import { example } from "../platform/terminal/options.ts";
import { note, print, showProgress } from "../platform/terminal/terminal.ts";
import { withKnownStore } from "../platform/terminal/with-store.ts";
import { serverReport } from "./page.ts";

export const report = {
  title: "Exports",
  endpoints: {
    getServerReport: forViewer(
      "GET /servers/{id}/report",
      "A report of a server, as one HTML file",
      serverReport,
      { files: ["text/html"] },
    ),
  },
  commands: reportCommand,
} satisfies Feature;

async function writeReport(features: Features, wanted: string, output?: string): Promise<void> {
  if (output === undefined && process.stdout.isTTY) {
    throw new Problem("invalid", "A report is an HTML file, which a terminal cannot show.", {
      fix: "Add --output FILE, or send standard output to a file.",
    });
  }
  const { text } = await withKnownStore(features, async (call) => {
    const { id, name } = chooseServer(await allServers(call.store.db), wanted);
    showProgress(`Reading the figures of ${name}`);
    return serverReport(call, id);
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

function reportCommand(program: Command, features: Features): void {
  program
    .command("report")
    .description("write a server's findings and stored figures as one HTML file, to attach to a ticket")
    .argument("<server>", "a registered server's name or id")
    .option("-o, --output <file>", "write to this file, in place of standard output")
    .addHelpText("after", example('leafwatch report "Orders primary" --output orders.html'))
    .action(async (server: string, options: { output?: string }) =>
      writeReport(features, server, options.output),
    );
}
