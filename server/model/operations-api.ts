import type { AuditEntry, AuditQuery } from "../audit/model.ts";
import type {
  Operation,
  OperationPreview,
  OperationQuery,
  OperationRequest,
  OperationSummary,
} from "../maintenance/model/operation.ts";
import type {
  Maintenance,
  MaintenanceInput,
  MaintenancePause,
  PolicyPlan,
} from "../maintenance/model/settings.ts";
import type { Page } from "../platform/model/paging.ts";

export interface OperationsApi {
  /** Measures the index and runs the checks on its primary. It changes nothing, and needs no enabling. */
  previewOperation(indexId: number, request: OperationRequest): Promise<OperationPreview>;
  /** Returns at once; poll `getOperation`. The checks are run again when its turn comes. */
  requestOperation(indexId: number, request: OperationRequest): Promise<Operation>;
  listOperations(query: OperationQuery): Promise<Page<OperationSummary>>;
  getOperation(operationId: number): Promise<Operation>;
  cancelOperation(operationId: number): Promise<Operation>;

  getMaintenance(serverId: number): Promise<Maintenance>;
  /** Replaces all of it, except a password that is left out. Disabling cancels the server's operations. */
  setMaintenance(serverId: number, settings: MaintenanceInput): Promise<Maintenance>;
  getPolicyPlan(serverId: number): Promise<PolicyPlan>;
  getMaintenancePause(): Promise<MaintenancePause>;
  setMaintenancePause(paused: boolean): Promise<MaintenancePause>;

  listAudit(query: AuditQuery): Promise<Page<AuditEntry>>;
}
