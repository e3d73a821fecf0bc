import { createApi } from "../../api/create-api.ts";
import { formatAge, formatDue } from "../../platform/format/times.ts";
import { validate } from "../../platform/http/input.ts";
import { LOCAL_ADMIN, type Role } from "../../platform/model/access.ts";
import { Problem } from "../../platform/model/problem.ts";
import { type Column, formatTable, note, print, printable } from "../../platform/terminal/terminal.ts";
import { EVERYTHING, withExistingApi } from "../../platform/terminal/with-api.ts";
import { type ApiToken, newTokenInput } from "../model.ts";
import { chooseUser, type ListOptions } from "./users.ts";

export interface TokenOptions {
  user: string;
  role: Role;
  expiresInDays?: string;
}

export async function tokensAdd(name: string, { user, role, expiresInDays }: TokenOptions): Promise<void> {
  const days = expiresInDays === undefined ? null : Number(expiresInDays);
  const wanted = validate(newTokenInput, { name, role, expiresInDays: days }, "The token");
  const token = await withExistingApi(async (api, context) => {
    const owner = await chooseUser(api, user);
    return createApi(context, { ...LOCAL_ADMIN, role: owner.role, userId: owner.id }).addToken(wanted);
  });
  note(`Token ${token.id} acts as ${token.role} for ${token.userEmail}. It is shown this once:`);
  print(token.secret);
}

function expiry({ expiresAt }: ApiToken): string {
  if (expiresAt === null) return "never";
  return Date.parse(expiresAt) <= Date.now() ? "expired" : formatDue(expiresAt, Date.now());
}

const COLUMNS: Column<ApiToken>[] = [
  { title: "ID", align: "right", cell: ({ id }) => String(id) },
  { title: "NAME", align: "left", cell: ({ name }) => name },
  { title: "STARTS WITH", align: "left", cell: ({ prefix }) => prefix },
  { title: "OWNER", align: "left", cell: ({ userEmail }) => userEmail },
  { title: "ROLE", align: "left", cell: ({ role }) => role },
  { title: "EXPIRES", align: "left", cell: expiry },
  {
    title: "LAST USED",
    align: "left",
    cell: ({ lastUsedAt }) => (lastUsedAt ? formatAge(lastUsedAt, Date.now()) : "never"),
  },
];

export async function tokensList({ format }: ListOptions): Promise<void> {
  const { items: tokens } = await withExistingApi((api) => api.listTokens(EVERYTHING));
  if (format === "json") print(JSON.stringify({ tokens }, null, 2));
  else print(tokens.length > 0 ? formatTable(COLUMNS, tokens) : "There are no tokens.");
}

export function tokensRevoke(id: string): Promise<void> {
  return withExistingApi(async (api) => {
    const token = (await api.listTokens(EVERYTHING)).items.find((one) => String(one.id) === id);
    // The text is not repeated: it may be the token itself.
    if (!token)
      throw new Problem("not-found", "No token has that id.", { fix: "See `leafwatch tokens list`." });
    await api.revokeToken(token.id);
    print(printable(`Revoked "${token.name}" of ${token.userEmail}.`));
  });
}
