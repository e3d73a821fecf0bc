import type { ProblemBody } from "@/server/platform/model/problem.ts";

/** `version` is the ETag of something that can be edited. */
export type Answer<Value> =
  { value: Value; problem: null; version?: string } | { value: null; problem: ProblemBody };
type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

const NO_ANSWER: ProblemBody = {
  code: "unavailable",
  message: "Leafwatch did not answer.",
  fix: "Check that it is running, then try again.",
  fields: {},
};

const SIGNED_OUT: ProblemBody = {
  code: "unauthenticated",
  message: "You have been signed out.",
  fix: "Sign in again in another tab, then try again here.",
  fields: {},
};

const READ_TIMEOUT_MS = 10_000;

/** Calls `/api/v1`. It never throws: every failure comes back as a problem to show. */
export async function request<Value>(
  method: Method,
  path: string,
  body: unknown = {},
  ifMatch?: string,
): Promise<Answer<Value>> {
  const headers = { "content-type": "application/json", ...(ifMatch && { "if-match": ifMatch }) };
  const options: RequestInit =
    method === "GET"
      ? { cache: "no-store", signal: AbortSignal.timeout(READ_TIMEOUT_MS) }
      : { method, headers, body: JSON.stringify(body) };
  try {
    const response = await fetch(`/api/v1${path}`, options);
    if (response.status === 401 && path !== "/session") return { value: null, problem: SIGNED_OUT };
    const json = response.status === 204 ? null : await response.json();
    if (!response.ok) return { value: null, problem: json?.error ?? NO_ANSWER };
    return { value: json, problem: null, version: response.headers.get("etag") ?? undefined };
  } catch {
    return { value: null, problem: NO_ANSWER };
  }
}

/** Whether Leafwatch and its store both answer. If the session has ended, a refresh then leads to the sign-in. */
export async function isAnswering(): Promise<boolean> {
  return (await request("GET", "/session")).problem === null;
}
