import type { Logger } from "pino";
import type { Endpoint } from "../feature.ts";
import { describeError, isProblem, PROBLEM_STATUS, Problem, type ProblemBody } from "../model/problem.ts";
import { storeProblem } from "../store/failures.ts";

const NO_STORE = { "cache-control": "no-store" };

/** A `Download`, whole or streamed. Without a name, it is shown and not saved. */
interface File {
  fileName?: string;
  mediaType: string;
  text?: string;
  chunks?: AsyncIterable<string>;
}

export function problemResponse({ code, message, fix, fields }: Problem): Response {
  const error: ProblemBody = { code, message, fix, fields };
  const headers = { ...NO_STORE, ...(code === "unauthenticated" && { "www-authenticate": "Bearer" }) };
  return Response.json({ error }, { status: PROBLEM_STATUS[code], headers });
}

/** A failure midway cuts the connection, so that half a file cannot pass for a whole one. */
function streamOf(chunks: AsyncIterable<string>, onFailure: (error: unknown) => void): ReadableStream {
  const iterator = chunks[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const next = await iterator.next().catch((error: unknown) => {
        onFailure(error);
        throw new Error("A download was cut short.");
      });
      if (next.done) controller.close();
      else controller.enqueue(Buffer.from(next.value));
    },
    cancel: async () => void (await iterator.return?.()),
  });
}

function fileResponse(
  { fileName, mediaType, text, chunks }: File,
  onFailure: (error: unknown) => void,
): Response {
  const headers = {
    ...NO_STORE,
    "content-type": mediaType.includes("charset") ? mediaType : `${mediaType}; charset=utf-8`,
    ...(fileName && { "content-disposition": `attachment; filename="${fileName}"` }),
  };
  return new Response(chunks ? streamOf(chunks, onFailure) : text, { headers });
}

export function resultResponse(
  { status, files }: Endpoint,
  result: unknown,
  onFailure: (error: unknown) => void,
): Response {
  if (files) return fileResponse(result as File, onFailure);
  const options = { status, headers: NO_STORE };
  return status === 204 || status === 303 ? new Response(null, options) : Response.json(result, options);
}

/** What a client is told of a failure. The text of an unforeseen one goes to the log alone. */
export function explain(log: Logger, error: unknown, route: string): Problem {
  if (isProblem(error)) return error;
  log.error({ route, error: describeError(error) }, "A request failed.");
  return (
    storeProblem(error) ??
    new Problem("internal", "Leafwatch could not answer.", { fix: "Its log gives the cause." })
  );
}
