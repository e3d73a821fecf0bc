export type MonitoringApi = Record<never, never>;
