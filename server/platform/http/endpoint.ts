import type { z } from "zod";
import type { Role } from "../model/access.ts";

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

interface Details<Input> {
  /** 200 unless given, and 204 for a DELETE. */
  status?: 201 | 202 | 204 | 303;
  query?: z.ZodType<Input>;
  body?: z.ZodType<Input>;
  /** No body at all then stands for `{}`. */
  isBodyOptional?: boolean;
  /** The id may be above 32 bits. */
  hasLongId?: boolean;
  /** The use case gives a `Download` of one of these media types. */
  files?: readonly string[];
  /** The path is not under `/api/v1`. */
  isAtRoot?: boolean;
}

/** How a use case is reached over HTTP, and by whom. Requests are checked, and documented, from this. */
export interface Endpoint<Arguments extends unknown[] = unknown[]> extends Omit<Details<unknown>, "status"> {
  method: Method;
  path: string;
  /** The least that may call it, from a page too. */
  role: Role | "anyone";
  summary: string;
  status: number;
  /** Never set. It lets the compiler compare what a request gives with what the use case takes. */
  arguments?: Arguments;
}

/** The compiler demands an entry for every use case, so none can be without a rule. */
export type EndpointsOf<UseCases> = {
  [Name in keyof UseCases]: UseCases[Name] extends (...given: infer Given) => unknown
    ? Endpoint<Given>
    : never;
};

type ArgumentsOf<Route, Input> = [
  ...(Route extends `${string}{id}${string}` ? [number] : []),
  ...([Input] extends [never] ? [] : [Input]),
];

/** The use case is called with the path's id, if it has one, and then with the query or the body. */
export function endpoint<Route extends `${Method} /${string}`, Input = never>(
  route: Route,
  role: Endpoint["role"],
  summary: string,
  details: Details<Input> = {},
): NoInfer<Endpoint<ArgumentsOf<Route, Input>>> {
  const [method, path] = route.split(" ") as [Method, string];
  return {
    method,
    path: details.isAtRoot ? path : `/api/v1${path}`,
    role,
    summary,
    status: method === "DELETE" ? 204 : 200,
    ...details,
  };
}
