import type { Feature } from "../platform/feature.ts";
import { endpoint } from "../platform/http/endpoint.ts";
import { reportCommand } from "./command.ts";
import { serverReport } from "./page.ts";

export const report = {
  title: "Exports",
  endpoints: {
    getServerReport: endpoint(
      "GET /servers/{id}/report",
      "viewer",
      "A report of a server, as one HTML file",
      serverReport,
      { files: ["text/html"] },
    ),
  },
  commands: reportCommand,
} satisfies Feature;
