import type { StorageApi } from "../../model/storage-api.ts";
import type { EndpointsOf } from "./endpoint.ts";

export const STORAGE_ENDPOINTS: EndpointsOf<StorageApi> = {};
