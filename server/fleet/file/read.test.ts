import { readFileSync } from "node:fs";
import { stringify as toCsv } from "csv-stringify/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stringify as toYaml } from "yaml";
import { isProblem } from "../../platform/model/problem.ts";
import { FLEET_FORMATS, MAX_IMPORT_BYTES, MAX_IMPORT_SERVERS } from "../model/import.ts";
import { formatOfName, readFleetFile } from "./read.ts";

const sample = (name) => readFileSync(`test/fixtures/fleet/${name}`, "utf8");
const [CSV, YAML, SERVICES] = ["fleet.csv", "fleet.yaml", "pg_service.conf"].map(sample);

const read = (content, options) => readFleetFile(Buffer.from(content), options);
const faults = async (content, options) =>
  (await read(content, options)).faults.map(({ line, message }) => `${line} ${message}`);

async function servers(content, options) {
  const file = await read(content, options);
  expect(file.faults).toEqual([]);
  return file.entries.map(({ name, parameters, settings }) => ({ name, ...parameters, ...settings }));
}

const LOGINS = [
  ["Orders", "orders", "5432", "shop", "007", "verify-full"],
  ["Orders standby", "orders-2", "5433", "shop", 'a,"b";c', "require"],
  ["Zürich billing", "billing", "6432", "billing", "1e3", undefined],
].map(([name, host, port, dbname, password, sslmode]) => ({
  ...{ name, host: `${host}.db.invalid`, port, dbname, user: "monitor", password, sslmode },
}));
const FLEET = [
  {
    schedule: { kind: "interval", seconds: 900 },
    ...{ exclude: ["test_*", "scratch"], maxPagesPerRun: 100_000, maxMbPerSecond: 12.5 },
  },
  { schedule: { kind: "interval", seconds: 3600 }, maxPagesPerRun: null, maxMbPerSecond: 50 },
  {
    schedule: { kind: "cron", expression: "0 3 * * *", timeZone: "Europe/Zurich" },
    ...{ maxPagesPerRun: 20_000, maxMbPerSecond: 0.5 },
  },
].map((settings, at) => ({ ...LOGINS[at], ...settings, paused: true }));

describe.each([
  ["CSV", CSV, FLEET],
  ["YAML", YAML, FLEET],
  ["a service file", SERVICES, LOGINS],
])("%s, known by its text alone,", (_, text, expected) => {
  test.each(
    Object.entries({
      "as it is": text,
      "with a BOM and CRLF": `\uFEFF${text.replaceAll("\n", "\r\n")}`,
      "with CR alone": text.replaceAll("\n", "\r"),
      "in UTF-16": Buffer.from(`\uFEFF${text}`, "utf16le"),
      "in big-endian UTF-16": Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
      "with empty lines": `\n${text.replaceAll("\n", "\n\n")}`,
      "with spaces at the ends of lines": text.replaceAll("\n", "  \n"),
      "with no last newline": text.trimEnd(),
      "with comments": `# The fleet's servers, by name\n${text}# The end\n`,
      "with keys in capitals": text.replace(/\b(name|host|port|user|password)(?=[,:=])/g, (key) =>
        key.toUpperCase(),
      ),
    }),
  )("is read %s", async (_, content) => {
    expect(await servers(content)).toEqual(expected);
  });
});

describe("CSV", () => {
  const one = [{ name: "a", host: "a.invalid", password: "p" }];

  test.each([
    ["semicolons", "name;host;password\na;a.invalid;p"],
    ["tabs", "name\thost\tpassword\na\ta.invalid\tp"],
    ["Excel's sep= line", "sep=|\nname|host|password\na|a.invalid|p"],
    ["a title", 'Server, list of 2025\n"Made by: Ana";;\n;;\nname;host;password\na;a.invalid;p\n;;'],
    ["spaces around cells", 'name , host , password\n a , "a.invalid" , p '],
    ["other words", "Display Name,Server,PWD\na,a.invalid,p"],
    ["a separator after every row", "name,host,password\na,a.invalid,p,"],
    ["an empty first column", ",name,host,password\n,a,a.invalid,p"],
    ["a header marked as a comment", "# name,host,password\na,a.invalid,p"],
    ["a repeated header", "name,host,password\nName,Host,Password\na,a.invalid,p"],
    ["columns for people", "notes,name,host,password,#owner,role\n#12,a,a.invalid,p,Ana,Primary"],
    ["last cells left off", "name,host,password,schedule\na,a.invalid,p"],
  ])("may have %s", async (_, text) => {
    expect(await servers(text)).toEqual(one);
  });

  test("takes a port beside the host, lists of hosts, and connection strings", async () => {
    const text = `name,host,port,connection
      a,a.invalid:6432,,
      b,[2001:db8::1]:6432,,
      c,"c.invalid, d.invalid","5,432",
      d,,,postgres://u:p%40@d.invalid/x?channel_binding=require
      e,,6432,host=e.invalid hostaddr=192.0.2.1`;
    expect(await servers(text)).toEqual([
      { name: "a", host: "a.invalid", port: "6432" },
      { name: "b", host: "2001:db8::1", port: "6432" },
      { name: "c", host: "c.invalid,d.invalid", port: "5432" },
      {
        ...{ name: "d", host: "d.invalid", port: "5432", dbname: "x", user: "u", password: "p@" },
        channel_binding: "require",
      },
      { name: "e", host: "e.invalid", port: "6432", hostaddr: "192.0.2.1" },
    ]);
  });

  test("says which rows were passed over as comments", async () => {
    const { entries, notes } = await read('name,host\n#1,a.invalid\n"#2",b.invalid');
    expect(entries.map(({ name }) => name)).toEqual(["#2"]);
    expect(notes).toEqual([{ line: 2, message: expect.stringContaining("was ignored") }]);
  });

  test("needs a header", async () => {
    await expect(read("a,a.invalid,service,hunter")).rejects.toThrow(/^The file has no header/);
  });
});

test.each([
  ["a list", "- {name: a, host: a.invalid}", {}],
  ["a mapping by name", "servers:\n  a:\n    host: a.invalid", {}],
  ["names with connection strings", "servers:\n  a: host=a.invalid", { port: "5432" }],
  ["JSON", '{"servers": [{"name": "a", "host": "a.invalid", "password": null}]}', { password: null }],
  ["several documents", "---\n# None yet\n---\n- name: a\n  host: a.invalid\n  x-owner: Ana", {}],
  ["a password like a boolean", "- name: a\n  host: a.invalid\n  password: True", { password: "True" }],
])("YAML may be %s", async (_, text, more) => {
  expect(await servers(text)).toEqual([{ name: "a", host: "a.invalid", ...more }]);
});

test.each([
  ["name,host,pasword\na,a.invalid,hunter", /^1 Column 3 "pasword" is unknown/],
  ["name,host,hostname\na,a.invalid,a.invalid", /^1 Column 3 "hostname" gives host, as column 2 does/],
  ['T\n\nname,notes,port\na,"x\ny",1\n\nb,,hunter', /^7 port: Write a whole number/],
  ["name,port\na,65536", /^2 port: Write a number from 1 to 65535/],
  ["name,host\n,a.invalid", /^2 name: Give the server a name/],
  ["name,host\na,a.invalid\na,b.invalid", /^3 name: Line 2 has the same one/],
  ["name,password\na,x,hunter", /^2 Cell 3 has no header/],
  ["name,password,notes\na,x,\nb,x,hunter,", /^3 It has 4 cells, and the header has 3/],
  ["name,database,user,password\na,monitor,hunter", /^2 It has 3 cells, and the header has 4/],
  ['name,password\na,x\nb,"hunter\nc,y', /^3 A quote is not closed/],
  ['name,password\na,"hunter\nb,y"', /^2 password: Keep the value on one line/],
  ["name,host\npostgres://u:hunter@a.invalid,a.invalid", /^2 name: This is a connection string/],
  ["name,host\na,u:hunter@a.invalid", /^2 host: Give only a host name/],
  ["name,connection\na,hunter", /^2 connection: Write postgres:/],
  ["name,connection\na,password=x hunter=y", /^2 connection: The parameter after the password/],
  ["name,connection\na,service=other", /^2 connection: .* cannot use service/],
  ["name,host,connection\na,a.invalid,host=b.invalid", /^2 host: It is given twice/],
  ["name,sslrootcert\na,ca.pem", /^2 sslRootCertificate: Give the PEM text/],
  ["- name: a\n  port: 1\n  sslmode: hunter", /^3 sslMode: Use one of/],
  ["- name: a\n  pasword: hunter", /^2 The key "pasword" is unknown/],
  ["- {name: a, password: x,hunter}", /^1 The key is unknown/],
  ["- name: a\n  password: @hunter", /^2 This is not valid YAML/],
  ["- name: a\n  password: !hunter", /^2 This is not valid YAML/],
  ["- name: a\n  password: *hunter", /^2 \* refers to no anchor/],
  ["- name: a\n  password: &hunter", /^2 password: YAML reads this as no value/],
  ["- name: a\n  password: #hunter", /^2 password: YAML reads this as no value/],
  ["- name: a\n  password: [hunter]", /^2 password: Give one value/],
  ["- name: a\n  port: 1\n  port: 2", /^3 port: It is given twice/],
  ["defaults:\n  user: u\nservers:\n- name: a", /^1 The key "defaults" is unknown here/],
  ["[a]\nport=1\n\n[b]\nhost=b.invalid\nPort = hunter", /^6 port: Write a whole number/],
  ["[a]\nhost=a.invalid\npasword=hunter", /^3 Leafwatch does not know the parameter "pasword"/],
  ['[a]\nuser="hunter"', /^2 In a service file, quotes .* Remove them/],
  ["[a]\nuser=monitor # hunter", /^2 In a service file, quotes .* Remove them/],
  ["name,host\na,'a.invalid'", /^2 host: Give only a host name/],
  ["name,host\na b,a.invalid\na\u00a0b,b.invalid", /^3 name: Line 2 has the same one/],
  ["[a]\nport=1\n[a]\nport=2", /^3 name: Line 1 has the same one/],
])("%j has one fault, which names its line and no password", async (text, fault) => {
  const found = await faults(text);
  expect(found).toEqual([expect.stringMatching(fault)]);
  expect(found[0]).not.toContain("hunter");
});

test("a service keeps a password's quotes, as libpq does, and says so", async () => {
  const { entries, notes } = await read('[a]\npassword="p"\npassfile=/none');
  expect(entries[0].settings.password).toBe('"p"');
  expect(notes).toEqual([
    { line: 2, message: expect.stringContaining("part of the value") },
    { line: 3, message: "Its passfile was not read." },
  ]);
});

test("a certificate loses the key that shares its file, and a key with a passphrase is refused", async () => {
  const pem = (label) => `-----BEGIN ${label}-----\nAAAA\n-----END ${label}-----\n`;
  const files = { both: pem("PRIVATE KEY") + pem("CERTIFICATE"), locked: pem("ENCRYPTED PRIVATE KEY") };
  const options = { readPath: async (path) => files[path] };
  expect(await servers("[a]\nsslcert=both\nsslkey=both", options)).toEqual([
    { name: "a", sslCertificate: pem("CERTIFICATE"), sslKey: files.both },
  ]);
  expect(await faults("[a]\nsslkey=locked", options)).toEqual([expect.stringMatching(/^2 .* passphrase/)]);
});

test("the limits hold to the byte and to the server", async () => {
  const rows = (count, row) => Array.from({ length: count }, (_, at) => row(at)).join("\n");
  const csv = (count) => `name,host\n${rows(count, (at) => `s${at},s.invalid`)}`;
  expect(await servers(csv(MAX_IMPORT_SERVERS))).toHaveLength(1000);
  await expect(read(csv(MAX_IMPORT_SERVERS + 1))).rejects.toThrow("more than 1,000 servers");
  await expect(read(rows(1001, (at) => `- name: s${at}`))).rejects.toThrow("more than 1,000 servers");
  expect(await servers(csv(1).padEnd(MAX_IMPORT_BYTES))).toHaveLength(1);
  await expect(read(csv(1).padEnd(MAX_IMPORT_BYTES + 1))).rejects.toMatchObject({ code: "too-large" });
});

test.each(["", " \n", "name,host\n,\n", "servers: []"])("%j lists no server", async (text) => {
  await expect(read(text)).rejects.toThrow("The file lists no server.");
});

test("a file's name tells its format", () => {
  expect(["A.CSV", "a.tsv", "a.yml", "a.json", ".pg_service.conf", "a.txt"].map(formatOfName)).toEqual([
    ...["csv", "csv", "yaml", "yaml", "service", undefined],
  ]);
});

describe("whatever a password holds", () => {
  const unit = fc.oneof(fc.constantFrom(...`,;|"'\\#=:[]{}&*!@- \t0é😀`), fc.string({ maxLength: 1 }));
  const password = fc
    .oneof(fc.string({ unit }), fc.constantFrom("null", "~", "no", "0x1F", "1.10", "'=1"))
    .filter((text) => text.trim() !== "");
  const fleetOf = (passwords) =>
    fc
      .array(passwords, { minLength: 1, maxLength: 4 })
      .map((all) => all.map((one, at) => ({ name: `s${at}`, password: one, user: "monitor" })));
  const SEEDED = { seed: 4, numRuns: 300 };

  test("it survives CSV in any dialect", () =>
    fc.assert(
      fc.asyncProperty(
        fleetOf(password),
        fc.record({
          delimiter: fc.constantFrom(",", ";", "\t", "|"),
          record_delimiter: fc.constantFrom("\n", "\r\n"),
          quoted: fc.boolean(),
          bom: fc.boolean(),
        }),
        async (fleet, dialect) => {
          const text = toCsv(fleet, { ...dialect, header: true, quoted_match: /^\s|\s$/ });
          expect(await servers(text, { format: "csv" })).toEqual(fleet);
        },
      ),
      SEEDED,
    ));

  test("it survives YAML and JSON", () =>
    fc.assert(
      fc.asyncProperty(fleetOf(password), fc.constantFrom(toYaml, JSON.stringify), async (fleet, write) => {
        expect(await servers(write({ servers: fleet }))).toEqual(fleet);
      }),
      SEEDED,
    ));

  test("it survives a service file", () =>
    fc.assert(
      fc.asyncProperty(fleetOf(password.map((text) => text.trimEnd())), async (fleet) => {
        const sections = fleet.map((one) => `[${one.name}]\npassword=${one.password}\nuser=${one.user}\n`);
        expect(await servers(sections.join(""))).toEqual(fleet);
      }),
      SEEDED,
    ));
});

test("a damaged file is read or refused, and no message holds its password", () => {
  const texts = [CSV, YAML, SERVICES].map((text) => text.replace("007", "hunter2"));
  const edit = fc.tuple(fc.nat(), fc.nat(3), fc.constantFrom("", ...`,;"'\n\t :=#[]{}&*-`));
  return fc.assert(
    fc.asyncProperty(fc.nat(2), fc.array(edit, { minLength: 1, maxLength: 4 }), async (kind, edits) => {
      let text = texts[kind];
      for (const [seed, cut, added] of edits) {
        const at = seed % text.length;
        text = text.slice(0, at) + added + text.slice(at + cut);
      }
      const said = await faults(text, { format: FLEET_FORMATS[kind] }).catch((error) => {
        if (!isProblem(error)) throw error;
        return [error.message];
      });
      expect(said.join()).not.toContain("hunter2");
    }),
    { seed: 4, numRuns: 800 },
  );
});

test.each([
  ["name;max MB/s\na;12,5\nb;1.000", /^3 maxMbPerSecond: The point may mark .* decimal comma too/],
  ['name,max MB/s,max age\na,1.500 MB/s,"0,5"', /^2 maxMbPerSecond: .* decimal comma too/],
  ["name;max age\na;1.000", /^2 maxAgeHours: .* not separated by commas/],
  ["name\ttimingMaxBytes\na\t1.024 MB", /^2 timingMaxBytes: The point/],
  ["name;time limit\na;1.200s", /^2 timeLimitSeconds: The point/],
  ["name;schedule\na;every 3.600 s", /^2 schedule: The point/],
])("%j has an ambiguous number", async (text, fault) => {
  expect(await faults(text)).toEqual([expect.stringMatching(fault)]);
});

test.each([
  ['name,max MB/s,schedule\na,1.125,"0 3 * * 1,5 UTC"', { maxMbPerSecond: 1.125 }],
  ["- name: a\n  maxMbPerSecond: 1.125", { maxMbPerSecond: 1.125 }],
  ["name;max MB/s;max age\na;0.125;1.1250", { maxMbPerSecond: 0.125, maxAgeHours: 1.125 }],
  ["name;max pages;time limit\na;100.000;1.200", { maxPagesPerRun: 100_000, timeLimitSeconds: 1200 }],
  ["name;password\na;1.000", { password: "1.000" }],
])("%j can mean only one thing", async (text, expected) => {
  expect(await servers(text)).toMatchObject([expected]);
});
