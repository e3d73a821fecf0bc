import type { StorageApi } from "../../model/storage-api.ts";
import { type EndpointsOf, endpoint } from "../../platform/http/endpoint.ts";
import { retentionInput } from "../../storage/model.ts";

export const STORAGE_ENDPOINTS: EndpointsOf<StorageApi> = {
  getStorage: endpoint(
    "GET /storage",
    "viewer",
    "What the store holds, its size, and when it was last pruned",
  ),
  getRetention: endpoint("GET /retention", "viewer", "For how long history is kept"),
  setRetention: endpoint("PUT /retention", "admin", "Set for how long history is kept", {
    body: retentionInput,
  }),
};
