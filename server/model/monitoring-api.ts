export interface MonitoringApi {
  /** Reads the store alone, and never a watched server. */
  getMetrics(): Promise<{ mediaType: string; text: string }>;
}
