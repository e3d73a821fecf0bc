import { backend } from "@/server/main/published.ts";

type Route = (request: Request, context: { params: Promise<object> }) => Promise<Response>;

/** What a route file exports. Its roles, schemas and use cases are in `server/api/endpoints/`. */
export function routeAt(path: string): Record<"GET" | "POST" | "PUT" | "PATCH" | "DELETE", Route> {
  const route: Route = async (request, { params }) => {
    const { id } = ((await params) ?? {}) as { id?: string };
    return backend().answer(path, request, id);
  };
  return { GET: route, POST: route, PUT: route, PATCH: route, DELETE: route };
}
