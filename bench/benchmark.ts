export interface BenchOptions {
  rounds: number;
  /** Where scratch clusters go. Absent means the system's temporary folder. */
  parentDir?: string;
  /** The size of the index, for the benchmarks that can vary it. */
  indexGb?: number;
  /** Another checkout, whose command `load` then measures. */
  checkout?: string;
  onProgress: (line: string) => void;
}

/** Resolves to its report, in Markdown. */
export type Benchmark = (options: BenchOptions) => Promise<string>;
