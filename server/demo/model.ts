export interface DemoStatus {
  state: "off" | "starting" | "running" | "failed";
  /** While starting, the step under way. After a failure, the cause and the fix. */
  message: string | null;
  serverId: number | null;
}
