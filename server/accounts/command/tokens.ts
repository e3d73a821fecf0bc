import type { Command } from "commander";
import type { Features } from "../../platform/feature.ts";
import { formatAge, formatDue } from "../../platform/format/times.ts";
import { validate } from "../../platform/http/input.ts";
import type { Role } from "../../platform/model/access.ts";
import { EVERYTHING } from "../../platform/model/paging.ts";
import { Problem } from "../../platform/model/problem.ts";
import { example, formatOption } from "../../platform/terminal/options.ts";
import { type Column, formatTable, note, print, printable } from "../../platform/terminal/terminal.ts";
import { withKnownStore } from "../../platform/terminal/with-store.ts";
import { type ApiToken, newTokenInput } from "../model.ts";
import { addToken, listOwnTokens, revokeToken } from "../tokens.ts";
import { chooseUser, type ListOptions, roleOption } from "./users.ts";

export interface TokenOptions {
  user: string;
  role: Role;
  expiresInDays?: string;
}

async function tokensAdd(
  features: Features,
  name: string,
  { user, role, expiresInDays }: TokenOptions,
): Promise<void> {
  const days = expiresInDays === undefined ? null : Number(expiresInDays);
  const wanted = validate(newTokenInput, { name, role, expiresInDays: days }, "The token");
  const token = await withKnownStore(features, async (call) => {
    const owner = await chooseUser(call, user);
    return addToken({ ...call, actor: { ...call.actor, role: owner.role, userId: owner.id } }, wanted);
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

async function tokensList(features: Features, { format }: ListOptions): Promise<void> {
  const { items: tokens } = await withKnownStore(features, (call) => listOwnTokens(call, EVERYTHING));
  if (format === "json") print(JSON.stringify({ tokens }, null, 2));
  else print(tokens.length > 0 ? formatTable(COLUMNS, tokens) : "There are no tokens.");
}

function tokensRevoke(features: Features, id: string): Promise<void> {
  return withKnownStore(features, async (call) => {
    const token = (await listOwnTokens(call, EVERYTHING)).items.find((one) => String(one.id) === id);
    // The text is not repeated: it may be the token itself.
    if (!token)
      throw new Problem("not-found", "No token has that id.", { fix: "See `leafwatch tokens list`." });
    await revokeToken(call, token.id);
    print(printable(`Revoked "${token.name}" of ${token.userEmail}.`));
  });
}

export function tokenCommands(tokens: Command, features: Features): void {
  const adding = example("leafwatch tokens add Prometheus --user dba@example.com --role viewer");
  tokens.description("manage API tokens").addHelpText("after", adding);

  tokens
    .command("add")
    .description("make a token, and print it this once")
    .argument("<name>", "what it is for")
    .requiredOption("--user <email>", "its owner")
    .addOption(roleOption("what it may do, at most what its owner may").default("viewer"))
    .option("--expires-in-days <days>", "when it stops working (default: never)")
    .addHelpText("after", adding)
    .action(async (name: string, options: TokenOptions) => tokensAdd(features, name, options));

  tokens
    .command("list")
    .description("show everyone's tokens, without their secrets")
    .addOption(formatOption(["table", "json"], "how to print them"))
    .addHelpText("after", example("leafwatch tokens list"))
    .action(async (options: ListOptions) => tokensList(features, options));

  tokens
    .command("revoke")
    .description("make a token stop working at once")
    .argument("<id>", "its id in the list")
    .addHelpText("after", example("leafwatch tokens revoke 1"))
    .action(async (id: string) => tokensRevoke(features, id));
}
