export type ExportsApi = Record<never, never>;
