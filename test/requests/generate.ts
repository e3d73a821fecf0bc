import { createHash } from "node:crypto";

// Builds requests from the JSON schemas of the OpenAPI document.

/** The same seed gives the same choices. */
export function seededRandom(seed) {
  let count = 0;
  const fraction = () => createHash("md5").update(`${seed} ${count++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    chance: (probability) => fraction() < probability,
    pick: (items) => items[Math.floor(fraction() * items.length)],
  };
}

const ODD_TEXTS = [
  ...[
    "",
    " ",
    "\0",
    "\ud800",
    "a\udc00",
    "\uffff",
    "🌿",
    "İ",
    "a\r\nb",
    "\u202e",
    "\\",
    "\\u0000",
    "%",
    "%ff",
    "_*?",
  ],
  ...["'; --", '"', "<script>", "{a,b}", "$1", "__proto__", "constructor", "null", "NaN", "=1+1"],
];
const ODD_NUMBERS = [0, -1, 0.5, 1e-320, 32_768, 2 ** 31, 2 ** 32, 1e15, 2 ** 53 - 1, 2 ** 63, 1e308];
const ODD_TIMES = [
  ...["9999-12-31T23:59:59-05:00", "9999-12-31T23:59:59.999999999Z", "9999-12-31T23:59:59+23:59"],
  ...["0000-01-01T00:00:00Z", "0001-01-01T00:00:00+14:00", "1970-01-01T00:00:00Z", "2999-12-31T23:59:59Z"],
  ...[
    "2040-02-30T00:00:00Z",
    "2040-06-30T23:59:60Z",
    "2040-01-01T00:00Z",
    "+275760-09-13T00:00:00Z",
    "infinity",
  ],
];
export const ODD_VALUES = [...ODD_TEXTS, ...ODD_NUMBERS, ...ODD_TIMES, null, true, [], {}, [[null]]];

/** For texts whose rules the document cannot state. The first is an ordinary one. */
const EXAMPLES = {
  timeZone: ["UTC", "Pacific/Kiritimati", "etc/gmt+12", "Australia/Lord_Howe", "+01:00"],
  expression: ["0 3 * * *", "@yearly", "0 0 29 2 *", "0 0 L * *", "0 0 31 2 *", "Jan 1 9999 23:59 GMT-5"],
  email: ["a@example.test", "b@example.test", "o'hara+x@example.test", `${"a".repeat(240)}@example.test`],
  include: ["*", "postgres", "?*?"],
  text: ["user=a dbname=b", "postgres://a:%ff@/b", "user='a", "port=1e9", "connect_timeout=99999999999"],
};
const PATTERN_EXAMPLES = ["00:00", "23:59", "12:30", "dba@example.test", "prod", "o'hara"];

function text({ pick, chance }, { format, pattern, minLength = 0, maxLength = 50 }, name) {
  if (format === "date-time") {
    const days = pick(name === "from" ? [-1, -400, -3000] : [0.01, 1, 400]);
    const time = new Date(Date.now() + days * 86_400_000).toISOString();
    return chance(0.3) ? pick(ODD_TIMES) : time.replace("Z", pick(["Z", "-00:01", "-23:59", "999999Z"]));
  }
  if (name in EXAMPLES) return chance(0.5) ? EXAMPLES[name][0] : pick(EXAMPLES[name]);
  if (pattern) return pick(PATTERN_EXAMPLES.filter((example) => RegExp(pattern, "u").test(example)));
  const start = `${pick([..."abcdefgh"])}${pick([..."0123456789"])}${chance(0.15) ? pick(ODD_TEXTS) : ""}`;
  return start.padEnd(chance(0.1) ? Math.min(maxLength, 5000) : minLength, pick(["x", "索"]));
}

function number({ pick }, { type, minimum, exclusiveMinimum, maximum = 1e308 }) {
  const least = minimum ?? (exclusiveMinimum ?? 0) + (type === "integer" ? 1 : 1e-320);
  const allowed = (value) =>
    value >= least && value <= maximum && (type !== "integer" || Number.isInteger(value));
  return pick([least, least, maximum, maximum, ...[2, 30, 400, ...ODD_NUMBERS].filter(allowed)]);
}

/** A value that fits the schema, often at one of its limits. `known` gives examples by a field's name. */
export function validValue(random, schema, known, name = "") {
  const { pick, chance } = random;
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return validValue(random, chance(0.4) ? choices[0] : pick(choices), known, name);
  if ("const" in schema) return schema.const;
  if (schema.type === "null") return null;
  if (name in known && chance(0.85)) return pick(known[name]);
  if (schema.enum) return pick(schema.enum);
  if (schema.type === "boolean") return chance(0.5);
  if (schema.type === "string") return text(random, schema, name);
  if (schema.type === "array") {
    const length = Math.max(schema.minItems ?? 0, pick([0, 1, 1, 2]));
    return Array.from({ length }, () => validValue(random, schema.items, known, name));
  }
  if (schema.type !== "object") return number(random, schema);
  return Object.fromEntries(
    Object.entries(schema.properties ?? {})
      .filter(([key]) => schema.required?.includes(key) || chance(key in known ? 0.85 : 0.4))
      .map(([key, part]) => [key, validValue(random, part, known, key)]),
  );
}

/** The value with one part replaced by something odd, left out, or added. */
export function spoil(random, value) {
  const { pick, chance } = random;
  if (value === null || typeof value !== "object" || chance(0.05)) {
    if (typeof value === "string" && chance(0.7)) return pick(["", value]) + pick(ODD_TEXTS);
    return pick(typeof value === "number" && chance(0.7) ? ODD_NUMBERS : ODD_VALUES);
  }
  const key = (chance(0.95) && pick(Object.keys(value))) || "0";
  return Object.assign(structuredClone(value), {
    [key]: chance(0.1) ? undefined : spoil(random, value[key] ?? null),
  });
}

/** Fields that make Leafwatch dial or write somewhere. */
const ADDRESS_NAMES = /host|port$|url|folder|path|address|endpoint/i;

/**
 * Points every address in a body at the test's own servers. It comes last, so that neither an odd value nor a
 * default, such as port 5432, can send Leafwatch anywhere else.
 */
export function confine(value, own, name = "") {
  if (Array.isArray(value)) return value.map((item) => confine(item, own, name));
  if (value === null || typeof value !== "object") return value;
  const endpoint = {
    connection: own.postgres,
    otherHosts: own.postgres,
    login: own.postgres,
    smtp: own.smtp,
  }[name];
  const fields = Object.entries(value).map(([key, part]) => {
    if (key === "url") return [key, `${own.url}/${typeof part === "string" ? part : ""}`];
    if (key === "sslHostName") return [key, own.postgres.host];
    const isHandled = key === "otherHosts" || (endpoint && key in endpoint);
    if (ADDRESS_NAMES.test(key) && !isHandled)
      throw new Error(`Give ${name}.${key} an address of the test's own.`);
    return [key, confine(part, own, key)];
  });
  return { ...Object.fromEntries(fields), ...endpoint };
}
