import { LOCAL_ADMIN } from "../../model/access.ts";
import { describeError, isProblem, Problem } from "../../model/problem.ts";
import { authorise } from "../auth/guard.ts";
import type { Context } from "../context.ts";
import { createApi } from "../create-api.ts";
import { ENDPOINTS, useCasesAt } from "../endpoints/all.ts";
import { readArguments } from "./input.ts";
import { problemResponse, resultResponse } from "./responses.ts";

/** One request to a route: who it is, whether they may, whether it is valid, and then the use case. */
export async function answer(
  context: Context,
  path: string,
  request: Request,
  id?: string,
): Promise<Response> {
  const report = (error: unknown): void =>
    context.log.error({ route: path, error: describeError(error) }, "A request failed.");
  try {
    const method = request.method === "HEAD" ? "GET" : request.method;
    const useCase = useCasesAt(path).find((name) => ENDPOINTS[name].method === method);
    if (!useCase) throw new Problem("not-found", "The API has no such route.");
    const actor = LOCAL_ADMIN;
    authorise(actor, useCase);
    const given = await readArguments(ENDPOINTS[useCase], request, id);
    const call = createApi(context, actor)[useCase] as (...given: unknown[]) => Promise<unknown>;
    return resultResponse(ENDPOINTS[useCase], await call(...given), report);
  } catch (error) {
    if (isProblem(error)) return problemResponse(error);
    report(error);
    return problemResponse(
      new Problem("internal", "Leafwatch could not answer.", {
        fix: "Read its log, and check that its store is up.",
      }),
    );
  }
}
