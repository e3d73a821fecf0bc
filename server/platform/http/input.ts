import type { z } from "zod";
import type { Endpoint } from "../feature.ts";
import { formatCount } from "../format/quantities.ts";
import { isProblem, Problem } from "../model/problem.ts";

const MAX_BODY_BYTES = 1024 * 1024;
/** Several times what the largest valid body has. Each value costs far more memory than its text. */
const MAX_BODY_VALUES = 2000;

export function validate<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  what = "The request",
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const fields: Record<string, string> = {};
  for (const { path, message } of result.error.issues) fields[path.join(".") || "body"] ??= message;
  const causes = Object.entries(fields).map(([field, message]) => `${field}: ${message}`);
  throw new Problem("invalid", `${what} is not valid. ${causes.join(" ")}`, { fields });
}

function readQuery<Schema extends z.ZodType>(request: Request, schema: Schema): z.output<Schema> {
  return validate(schema, Object.fromEntries(new URL(request.url).searchParams));
}

async function readBytes(request: Request): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  const reader = request.body?.getReader();
  for (let read = await reader?.read(); read?.value; read = await reader?.read()) {
    bytes += read.value.length;
    if (bytes > MAX_BODY_BYTES) throw new Problem("too-large", "The request's body is larger than 1 MB.");
    chunks.push(read.value);
  }
  return Buffer.concat(chunks);
}

/** Counts brackets and commas outside strings, which limits nesting too. */
function limitValues(text: string): void {
  let [count, isInString] = [0, false];
  for (const [mark] of text.matchAll(/\\.|["[{,]/gs)) {
    if (mark === '"') isInString = !isInString;
    else if (!isInString && ++count > MAX_BODY_VALUES)
      throw new Problem(
        "too-large",
        `The request's body holds more than ${formatCount(MAX_BODY_VALUES)} values.`,
      );
  }
}

function parseJson(request: Request, bytes: Buffer): unknown {
  const fix = "Send a JSON object in UTF-8, with the header Content-Type: application/json.";
  if (!/^application\/json\b/i.test(request.headers.get("content-type") ?? "")) {
    throw new Problem("invalid", "The request's body is not marked as JSON.", { fix });
  }
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    limitValues(text);
    return JSON.parse(text);
  } catch (error) {
    if (isProblem(error)) throw error;
    // The parser's own message would quote the body, and with it a password.
    throw new Problem("invalid", "The request's body is not valid JSON.", { fix });
  }
}

function readId(text: string, max: number): number {
  if (/^[1-9]\d{0,15}$/.test(text) && Number(text) <= max) return Number(text);
  throw new Problem("not-found", "That is not an id.", { fix: "Use the number in a list's `id` field." });
}

/** What the endpoint's handler is to be called with. */
export async function readArguments(endpoint: Endpoint, request: Request, id?: string): Promise<unknown[]> {
  const { query, body, isBodyOptional, hasLongId } = endpoint;
  const ids = id === undefined ? [] : [readId(id, hasLongId ? Number.MAX_SAFE_INTEGER : 2 ** 31 - 1)];
  if (query) return [...ids, readQuery(request, query)];
  if (!body) return ids;
  const bytes = await readBytes(request);
  return [...ids, validate(body, isBodyOptional && bytes.length === 0 ? {} : parseJson(request, bytes))];
}
