import { z } from "zod";
import type { Endpoint, Features } from "../feature.ts";
import { PROBLEM_STATUS } from "../model/problem.ts";
import { VERSION } from "../package.ts";
import { ANSWERS } from "./generated/answers.ts";

const FAILURE = z.object({
  error: z.object({
    code: z.enum(Object.keys(PROBLEM_STATUS)),
    message: z.string(),
    fix: z.string().nullable(),
    fields: z.record(z.string(), z.string()).describe("A message for each faulty field, by its dotted path"),
  }),
});

function requestSchema(schema: z.ZodType): z.core.JSONSchema.JSONSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return rest;
}

/** Only a type with a plain name becomes a component. `Page<Server>` and nameless ones are written in place. */
function isNamed(name: string): boolean {
  return /^[A-Z][A-Za-z]*$/.test(name);
}

function answerSchema(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(answerSchema);
  if (typeof schema !== "object" || schema === null) return schema;
  const { $ref, ...rest } = schema as Record<string, unknown>;
  const own = Object.fromEntries(
    // Draft 7 writes a tuple as a list under `items`.
    Object.entries(rest).map(([key, value]) => [
      key === "items" && Array.isArray(value) ? "prefixItems" : key,
      answerSchema(value),
    ]),
  );
  if (typeof $ref !== "string") return own;
  const name = $ref.replace("#/definitions/", "");
  const target = isNamed(name)
    ? { $ref: `#/components/schemas/${name}` }
    : answerSchema(ANSWERS.definitions[name]);
  return { ...(target as object), ...own };
}

const IF_MATCH = {
  name: "If-Match",
  in: "header",
  required: false,
  description: "The ETag of a GET of this path. If the settings have changed since, the answer is 412.",
  schema: { type: "string" },
};

function parameters({ method, path, query, versioned }: Endpoint): object[] {
  const id = { name: "id", in: "path", required: true, schema: { type: "integer", minimum: 1 } };
  const { properties = {}, required = [] } = query ? requestSchema(query) : {};
  return [
    ...(path.includes("{id}") ? [id] : []),
    ...(versioned && method !== "GET" ? [IF_MATCH] : []),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: "query",
      required: required.includes(name),
      schema,
    })),
  ];
}

function success(name: string, { status, files }: Endpoint): object {
  if (status === 204) return { description: "Done" };
  if (status === 303) return { description: "On to a page of the dashboard" };
  if (files) return { description: "A file", content: Object.fromEntries(files.map((type) => [type, {}])) };
  const schema = answerSchema(ANSWERS.properties[name]);
  return { description: status === 202 ? "Accepted" : "Done", content: { "application/json": { schema } } };
}

function operation(name: string, tag: string, endpoint: Endpoint): object {
  const { summary, role, body, isBodyOptional, status } = endpoint;
  return {
    operationId: name,
    tags: [tag],
    summary,
    "x-role": role,
    ...(role === "anyone" ? { security: [] } : { description: `Needs the ${role} role.` }),
    parameters: parameters(endpoint),
    ...(body && {
      requestBody: {
        required: !isBodyOptional,
        content: { "application/json": { schema: requestSchema(body) } },
      },
    }),
    responses: { [status]: success(name, endpoint), default: { $ref: "#/components/responses/Failure" } },
  };
}

export function describeApi(features: Features): object {
  const paths: Record<string, Record<string, object>> = {};
  const tags = new Set<string>();
  for (const { title = "", endpoints = {} } of features) {
    for (const [name, endpoint] of Object.entries(endpoints)) {
      const tag = endpoint.title ?? title;
      tags.add(tag);
      paths[endpoint.path] = {
        ...paths[endpoint.path],
        [endpoint.method.toLowerCase()]: operation(name, tag, endpoint),
      };
    }
  }
  const named = Object.entries(ANSWERS.definitions).filter(([name]) => isNamed(name));
  return {
    openapi: "3.1.0",
    info: {
      title: "Leafwatch",
      version: VERSION,
      description: "Unknown is null. Later releases may add fields, routes and values of an enum.",
    },
    tags: [...tags].map((name) => ({ name })),
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: {
        token: {
          type: "http",
          scheme: "bearer",
          description: "An API token. None is needed while there are no accounts.",
        },
      },
      responses: {
        Failure: {
          description: "A failure",
          content: { "application/json": { schema: requestSchema(FAILURE) } },
        },
      },
      schemas: Object.fromEntries(named.map(([name, schema]) => [name, answerSchema(schema)])),
    },
  };
}
