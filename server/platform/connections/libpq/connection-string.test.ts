import fc from "fast-check";
import { expect, test } from "vitest";
import { describeError, isProblem } from "../../model/problem.ts";
import { connectionFields } from "./connection-fields.ts";
import { parseConnectionString } from "./connection-string.ts";

const read = (text) => connectionFields(parseConnectionString(text));
const APP = { host: "db", user: "me", database: "app" };

test.each([
  ["host=db port=5433 dbname=app user=me password='a b'", { ...APP, port: 5433, password: "a b" }],
  [String.raw`host = db  dbname=app user=me password='it\'s\\'`, { ...APP, password: "it's\\" }],
  ["host=db dbname=app user=me password=a://b@c", { ...APP, password: "a://b@c" }],
  ["postgres://me:12#b@db/app", { ...APP, password: "12#b" }],
  ["postgresql://me@db/a%2Fb", { ...APP, database: "a/b" }],
  ["postgres://[::1]:5433", { host: "::1", port: 5433 }],
  ["postgres:///app?host=/run/postgresql&user=me", { ...APP, host: "/run/postgresql" }],
  ["postgres://me@db/app?sslrootcert=system", { ...APP, sslMode: "verify-full" }],
  ["psql 'postgres://me@db/app?sslmode=require'\r\n", { ...APP, sslMode: "require" }],
  ['export DATABASE_URL="postgres://me@db/app?schema=public"', APP],
  ["jdbc:postgresql://db/app?user=me&ssl=true", { ...APP, sslMode: "require" }],
  ["app", { database: "app" }],
  ["", {}],
  ["postgres://one,two:5433", { host: "one", port: 5432, otherHosts: [{ host: "two", port: 5433 }] }],
  ["host=db hostaddr=10.0.0.1", { host: "10.0.0.1", sslHostName: "db" }],
  ["postgres://ep-1.example.com?options=endpoint%3Dep-1", { host: "ep-1.example.com" }],
  ["host=db options='-c statement_timeout=0' connect_timeout=3", { host: "db", connectTimeoutSeconds: 3 }],
  ["postgres://db?connect_timeout=0", { host: "db", connectTimeoutSeconds: 3600 }],
])("reads %s", (text, fields) => expect(read(text)).toEqual(fields));

test.each([
  ["postgres://me:hunter2@db/app?sslmode=requre", '"requre"'],
  ["postgres://me:hunter2@db:99999/app", "port"],
  ["postgres://me:hunter2/x@db/app", "%2F"],
  ["postgres://me:x@hunter2@db/app", "%40"],
  ["postgres://me:hunter2%@db/app", "%25"],
  ["postgres://me@db/app # live", "%20"],
  ["psql postgres://me@db/app -c 'select 1'", "%20"],
  ["postgres://me@db/app\nDIRECT_URL=postgres://me:hunter2@db/app", "line break"],
  ["PGPASSWORD=hunter2 psql -h db", "psql's options"],
  ["host=db user= password=hunter2", "holds a password"],
  ["host=db password=a hunter2=x", "after the password"],
  ["host=@db password=hunter2", "abstract socket"],
  ["host=a,b port=1,2,3 password=hunter2", "differ in length"],
  ["host=db password=hunter2 options='-c role=admin'", "may choose the role"],
  ["host=db password=hunter2 ssl_min_protocol_version=TLSv1.3", "ssl_min_protocol_version"],
  ["mysql://me:hunter2@db/app", "postgres://"],
  ["me:hunter2@db/app", "postgres://"],
  ["host=db password=a hunter2", "without ="],
  ["host=db password='hunter2", "unclosed quote"],
  ["host=db password=hunter2 sslcert=me.crt", "cannot use sslcert"],
  ["host=db password=hunter2 require_auth=md5", "cannot honour require_auth"],
])("refuses %s, and does not repeat the password", (text, cause) => {
  let said = "";
  try {
    read(text);
  } catch (error) {
    said = describeError(error);
  }
  expect(said).toContain(cause);
  expect(said).not.toContain("hunter2");
});

test("any names and password survive both forms", () => {
  const value = fc.string({ unit: fc.constantFrom(..."ab :/@?#&=%'\"\\,[]é\n"), minLength: 1 });
  const quote = (text) => `'${text.replace(/['\\]/g, "\\$&")}'`;
  fc.assert(
    fc.property(value, value, value, (user, password, database) => {
      const [u, p, d] = [user, password, database].map(encodeURIComponent);
      const fields = { host: "db", user, password, database };
      expect(read(`postgres://${u}:${p}@db/${d}`)).toEqual(fields);
      expect(
        read(`user=${quote(user)} password=${quote(password)} host=db dbname=${quote(database)}`),
      ).toEqual(fields);
    }),
    { seed: 3, numRuns: 500 },
  );
});

test("no text gives anything but fields or a Problem", () => {
  const piece = fc.constantFrom("postgres://", "host=", "port=", ..."a1 :/@?&=%'\\,[]");
  fc.assert(
    fc.property(fc.string({ unit: piece }), (text) => {
      try {
        return typeof read(text) === "object";
      } catch (error) {
        return isProblem(error);
      }
    }),
    { seed: 4, numRuns: 2000 },
  );
});
