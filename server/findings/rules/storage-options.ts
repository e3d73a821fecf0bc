import { accessMethodOf } from "../../catalog/model/access-methods.ts";

// Which storage options make two indexes on the same keys different indexes.

/** Equal for options that are known to come to the same. Every option of an unknown access method counts. */
export function effectiveOptions(accessMethod: string, options: string[]): string {
  const { neutralOptions, defaultOptions } = accessMethodOf({ accessMethod });
  return options
    .filter((option) => !neutralOptions?.includes(option.split("=")[0] ?? ""))
    .filter((option) => !defaultOptions?.test(option))
    .map((option) => option.replace(/^autosummarize=(on|yes|1)$/i, "autosummarize=true"))
    .sort()
    .join();
}
