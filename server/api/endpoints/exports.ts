import type { ExportsApi } from "../../model/exports-api.ts";
import type { EndpointsOf } from "./endpoint.ts";

export const EXPORT_ENDPOINTS: EndpointsOf<ExportsApi> = {};
