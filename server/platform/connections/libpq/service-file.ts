import { Problem } from "../../model/problem.ts";
import type { ConnectionParameters } from "./connection-string.ts";

export interface Service {
  name: string;
  /** The line of its `[name]`, counted from 1. */
  line: number;
  parameters: ConnectionParameters;
}

interface Line {
  text: string;
  line: number;
}

interface Section extends Line {
  name: string | undefined;
  body: Line[];
}

function badLine(line: number, cause: string, fix: string): Problem {
  return new Problem("invalid", `Line ${line} of the service file ${cause}.`, { fix });
}

/** As in libpq, whatever stands above the first `[name]` is passed over. */
function splitSections(file: string): Section[] {
  const sections: Section[] = [];
  for (const [at, raw] of file.split(/\r\n?|\n/).entries()) {
    const text = raw.trim();
    if (text === "" || text.startsWith("#")) continue;
    if (text.startsWith("["))
      sections.push({ text, line: at + 1, name: /^\[([^\]]+)\]/.exec(text)?.[1], body: [] });
    else sections.at(-1)?.body.push({ text, line: at + 1 });
  }
  return sections;
}

/** libpq refuses `Host = db`, which can mean only one thing. In `password= x` the space is the password's. */
const SETTING = /^(\w+)(?:=|\s+=\s*)(.*)$/s;

function toService({ name, line, body }: Section): Service {
  if (name === undefined) throw badLine(line, "has no name between [ and ]", "Write [NAME].");
  const parameters: ConnectionParameters = new Map();
  for (const setting of body) {
    if (/^ldap:/.test(setting.text))
      throw badLine(setting.line, "asks for an LDAP look-up", "Write the settings into the file.");
    const [, written, value = ""] = SETTING.exec(setting.text) ?? [];
    if (written === undefined)
      throw badLine(setting.line, "is not KEYWORD=VALUE", "Correct it, or start it with # as a comment.");
    const keyword = written.toLowerCase();
    if (keyword === "service")
      throw badLine(setting.line, "names another service", "Copy that service's settings here.");
    // Unlike in a connection string, the first value counts.
    if (!parameters.has(keyword)) parameters.set(keyword, value);
  }
  return { name, line, parameters };
}

/** Every section of a pg_service.conf, in order. Keywords are left for `connectionFields` to judge. */
export function parseServiceFile(text: string): Service[] {
  return splitSections(text).map(toService);
}

/** The first section of this name. A slip in another section does not matter, as it does not to libpq. */
export function findService(text: string, name: string): Service | null {
  const section = splitSections(text).find((candidate) => candidate.name === name);
  return section ? toService(section) : null;
}
