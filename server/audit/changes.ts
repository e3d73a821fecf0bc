import { isDeepStrictEqual } from "node:util";
import { SETTINGS, type SettingName, wordsFor } from "./format/settings.ts";
import type { SettingChange } from "./model.ts";

/** The paths in `Settings` that the table of settings has no words for. */
type Unworded<Settings, Prefix extends string = ""> = Settings extends object
  ? {
      [Key in keyof Settings & string]-?: [Extract<SettingName, `${Prefix}${Key}.${string}`>] extends [never]
        ? Exclude<`${Prefix}${Key}`, SettingName>
        : Unworded<Settings[Key], `${Prefix}${Key}.`>;
    }[keyof Settings & string]
  : never;

type Worded<Settings> = [Unworded<Settings>] extends [never] ? unknown : { needsWords: Unworded<Settings> };

type Fields = Record<string, unknown>;

const isGroup = (path: string): boolean => Object.keys(SETTINGS).some((name) => name.startsWith(`${path}.`));

function changesOfField(before: Fields | null, key: string, to: unknown, setting: string): SettingChange[] {
  const from = before?.[key];
  const words = wordsFor(setting);
  if (to === undefined || isDeepStrictEqual(from, to)) return [];
  if (isGroup(setting)) {
    if (to === null) return words ? [{ setting, from, to }] : [];
    const added = words && !from ? [{ setting, from: null, to: true }] : [];
    return [...added, ...changesIn((from ?? null) as Fields | null, to as Fields, `${setting}.`)];
  }
  if (words && "withheld" in words) {
    // A stored secret shows only as `hasPassword` or the like.
    const had = Boolean(from ?? before?.[`has${key.charAt(0).toUpperCase()}${key.slice(1)}`]);
    return had || to ? [{ setting, from: had, to: Boolean(to) }] : [];
  }
  return words && (before || to !== null) ? [{ setting, from, to }] : [];
}

function changesIn(before: Fields | null, wanted: Fields, prefix: string): SettingChange[] {
  return Object.entries(wanted).flatMap(([key, to]) => changesOfField(before, key, to, prefix + key));
}

/**
 * What a request changes in the settings as the API shows them. A field that `wanted` leaves out stays as it is.
 * Only settings that have words are recorded, and a secret never by its value. One without words does not compile.
 */
export function changesBetween<Wanted extends object>(
  before: object,
  wanted: Wanted & Worded<Wanted>,
): SettingChange[] {
  return changesIn(before as Fields, wanted as Fields, "");
}
