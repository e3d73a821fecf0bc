import { randomBytes } from "node:crypto";
import type { Api } from "../../model/api.ts";
import { formatAge } from "../../platform/format/times.ts";
import { validate } from "../../platform/http/input.ts";
import type { Role } from "../../platform/model/access.ts";
import { Problem } from "../../platform/model/problem.ts";
import { ask, readPassword } from "../../platform/terminal/prompt.ts";
import { type Column, formatTable, note, print } from "../../platform/terminal/terminal.ts";
import { EVERYTHING, withApi, withExistingApi } from "../../platform/terminal/with-api.ts";
import { formatWaysIn } from "../format.ts";
import { newUserInput, type User, userChangeInput } from "../model.ts";

export interface UserOptions {
  role?: Role;
  name?: string;
  passwordStdin?: boolean;
  oidcOnly?: boolean;
  disable?: boolean;
  enable?: boolean;
}

export interface ListOptions {
  format: "table" | "json";
}

async function findUser(api: Api, email: string): Promise<User | undefined> {
  return (await api.listUsers(EVERYTHING)).items.find((user) => user.email === email.trim().toLowerCase());
}

export async function chooseUser(api: Api, email: string): Promise<User> {
  const user = await findUser(api, email);
  if (user) return user;
  throw new Problem("not-found", "No user has that address.", { fix: "See `leafwatch users list`." });
}

/** Undefined if the options say nothing of it. */
async function givenPassword({ passwordStdin, oidcOnly }: UserOptions): Promise<string | null | undefined> {
  if (!passwordStdin) return oidcOnly ? null : undefined;
  const password = await readPassword();
  if (!process.stdin.isTTY || (await ask("Again: ", { hidden: true })) === password) return password;
  throw new Problem("invalid", "The two passwords differ.", { fix: "Nothing was changed." });
}

/** A password that was made here is the command's result. */
async function withPassword(
  options: UserOptions,
  use: (password: string | null) => Promise<string>,
): Promise<void> {
  const given = await givenPassword(options);
  const made = randomBytes(12).toString("hex");
  const done = await use(given === undefined ? made : given);
  if (given !== undefined) return print(done);
  note(`${done} The password, shown this once:`);
  print(made);
}

export function usersAdd(email: string, options: UserOptions): Promise<void> {
  return withPassword(options, async (password) => {
    const wanted = validate(
      newUserInput,
      { email, name: options.name, role: options.role, password },
      "The user",
    );
    const user = await withApi((api) => api.addUser(wanted));
    return `Added ${user.email} as ${user.role}.`;
  });
}

export function usersResetAdmin(email: string, options: UserOptions): Promise<void> {
  return withPassword(options, (password) => {
    const wanted = validate(newUserInput, { email, role: "admin", password }, "The user");
    return withExistingApi(async (api) => {
      const known = await findUser(api, email);
      if (!known) return `Added ${(await api.addUser(wanted)).email} as admin.`;
      await api.changeUser(known.id, { role: "admin", isDisabled: false, password });
      if ((await api.listTokens(EVERYTHING)).items.some(({ userId }) => userId === known.id))
        note("Their API tokens still work. See `leafwatch tokens list`.");
      return `${known.email} is an admin with a new password, and is signed out everywhere.`;
    });
  });
}

export async function usersChange(email: string, options: UserOptions): Promise<void> {
  const { role, name, disable, enable } = options;
  const wanted = { role, name, isDisabled: enable ? false : disable, password: await givenPassword(options) };
  if (Object.values(wanted).every((value) => value === undefined))
    throw new Problem("invalid", "No change was given.", { fix: "See `leafwatch users change --help`." });
  const change = validate(userChangeInput, wanted, "The change");
  const user = await withExistingApi(async (api) =>
    api.changeUser((await chooseUser(api, email)).id, change),
  );
  print(formatTable(COLUMNS, [user]));
}

export function usersRemove(email: string): Promise<void> {
  return withExistingApi(async (api) => {
    const user = await chooseUser(api, email);
    await api.removeUser(user.id);
    print(`Removed ${user.email}, with their sessions and tokens.`);
  });
}

const COLUMNS: Column<User>[] = [
  { title: "EMAIL", align: "left", cell: ({ email }) => email },
  { title: "NAME", align: "left", cell: ({ name }) => name },
  { title: "ROLE", align: "left", cell: ({ role, isDisabled }) => (isDisabled ? `${role}, disabled` : role) },
  { title: "SIGNS IN WITH", align: "left", cell: formatWaysIn },
  {
    title: "LAST SIGN-IN",
    align: "left",
    cell: ({ lastSignInAt }) => (lastSignInAt ? formatAge(lastSignInAt, Date.now()) : "never"),
  },
];

export async function usersList({ format }: ListOptions): Promise<void> {
  const { items: users } = await withApi((api) => api.listUsers(EVERYTHING));
  if (format === "json") print(JSON.stringify({ users }, null, 2));
  else if (users.length > 0) print(formatTable(COLUMNS, users));
  else print("There are no accounts. Add the first with `leafwatch users add EMAIL --role admin`.");
}
