import { publishedApi } from "@/server/api/published.ts";
import { type Api, LOCAL_ADMIN } from "@/server/model/api.ts";
import type { Download } from "@/server/model/download.ts";
import {
  describeError,
  isProblem,
  Problem,
  type ProblemBody,
  type ProblemCode,
} from "@/server/model/problem.ts";

const STATUS: Record<ProblemCode, number> = {
  invalid: 400,
  forbidden: 403,
  "not-found": 404,
  conflict: 409,
  "too-large": 413,
  internal: 500,
  unavailable: 503,
};
const headers = { "cache-control": "no-store" };

interface Call {
  api: Api;
  request: Request;
  /** The route's `[id]`, as written. */
  id: string | undefined;
}

export type Route = (request: Request, context: { params: Promise<object> }) => Promise<Response>;

function toProblem(error: unknown): Problem {
  if (isProblem(error)) return error;
  console.error(`A request failed: ${describeError(error)}`);
  return new Problem("internal", "Leafwatch could not answer.", {
    fix: "Read its log, and check that its store is up.",
  });
}

function route<Result>(
  useCase: (call: Call) => Promise<Result>,
  answer: (result: Result) => Response,
): Route {
  return async (request, { params }) => {
    try {
      const { id } = ((await params) ?? {}) as { id?: string };
      return answer(await useCase({ api: publishedApi(LOCAL_ADMIN), request, id }));
    } catch (thrown) {
      const { code, message, fix, fields } = toProblem(thrown);
      const error: ProblemBody = { code, message, fix, fields };
      return Response.json({ error }, { status: STATUS[code], headers });
    }
  };
}

/** Runs a use case for the caller, and answers with its result or with the one error shape. */
export function respond(status: number, useCase: (call: Call) => Promise<unknown>): Route {
  return route(useCase, (result) =>
    status === 204 ? new Response(null, { status, headers }) : Response.json(result, { status, headers }),
  );
}

export function respondWithFile(useCase: (call: Call) => Promise<Download>): Route {
  return route(useCase, ({ fileName, mediaType, text }) => {
    const file = {
      "content-type": `${mediaType}; charset=utf-8`,
      "content-disposition": `attachment; filename="${fileName}"`,
    };
    return new Response(text, { headers: { ...headers, ...file } });
  });
}
