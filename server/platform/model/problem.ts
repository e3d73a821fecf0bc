/** Each kind of failure, with its HTTP status. */
export const PROBLEM_STATUS = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  "not-found": 404,
  "wrong-method": 405,
  conflict: 409,
  "precondition-failed": 412,
  "too-large": 413,
  "too-many-requests": 429,
  internal: 500,
  unavailable: 503,
} as const;
export type ProblemCode = keyof typeof PROBLEM_STATUS;

/** The one error shape of `/api/v1`: a failed request answers `{ error: ProblemBody }`. */
export interface ProblemBody {
  code: ProblemCode;
  message: string;
  fix: string | null;
  /** Messages by the dotted path of the request field that caused them. */
  fields: Record<string, string>;
}

interface ProblemDetails {
  fix?: string | null;
  fields?: Record<string, string>;
  cause?: unknown;
}

/** A failure that a user can act on. Its message names the cause, and never holds a secret. */
export class Problem extends Error {
  override readonly name = "Problem";
  readonly code: ProblemCode;
  readonly fix: string | null;
  readonly fields: Record<string, string>;

  constructor(code: ProblemCode, message: string, details: ProblemDetails = {}) {
    super(message, { cause: details.cause });
    this.code = code;
    this.fix = details.fix ?? null;
    this.fields = details.fields ?? {};
  }
}

/** A problem that a form shows under one field. */
export function fieldProblem(
  field: string,
  message: string,
  fix: string,
  code: ProblemCode = "invalid",
): Problem {
  return new Problem(code, message, { fix, fields: { [field]: `${message} ${fix}` } });
}

/** Goes by name because the web bundle has its own copy of the class. */
export function isProblem(error: unknown): error is Problem {
  return error instanceof Error && error.name === "Problem";
}

/** The cause and, where one is known, the fix, as plain text. */
export function describeError(error: unknown): string {
  if (isProblem(error) && error.fix) return `${error.message} ${error.fix}`;
  return error instanceof Error ? error.message : String(error);
}

/** The SQLSTATE or system error code, such as `55P03` or `ENOENT`. */
export function errorCode(error: unknown): string | null {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" ? code : null;
}
