export type StorageApi = Record<never, never>;
