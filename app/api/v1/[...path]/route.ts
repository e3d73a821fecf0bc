import { backend } from "@/server/main/published.ts";

// Each feature declares its endpoints, and the backend finds the one that a request names.
const route = (request: Request): Promise<Response> => backend().answer(request);

export { route as DELETE, route as GET, route as PATCH, route as POST, route as PUT };
