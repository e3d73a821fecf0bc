import { type Command, Option } from "commander";
import type { Features } from "../../platform/feature.ts";
import { ROLES } from "../../platform/model/access.ts";
import { example } from "../../platform/terminal/options.ts";
import { type TokenOptions, tokensAdd, tokensList, tokensRevoke } from "./tokens.ts";
import {
  type ListOptions,
  type UserOptions,
  usersAdd,
  usersChange,
  usersList,
  usersRemove,
  usersResetAdmin,
} from "./users.ts";

const roleOption = (meaning: string): Option => new Option("--role <role>", meaning).choices(ROLES);
const formatOption = (): Option =>
  new Option("--format <format>", "how to print them").choices(["table", "json"]).default("table");
const passwordOption = (): Option =>
  new Option("--password-stdin", "read the password from standard input, or ask for it on a terminal");

export function userCommands(users: Command, features: Features): void {
  users
    .description("manage who may sign in; the first account turns sign-in on")
    .addHelpText("after", example("leafwatch users add dba@example.com --role admin"));

  users
    .command("add")
    .description("add a user, and print a new password unless one is given")
    .argument("<email>", "what they sign in with")
    .addOption(roleOption("what they may do").default("viewer"))
    .option("--name <name>", "what to call them")
    .addOption(passwordOption())
    .addOption(new Option("--oidc-only", "give them no password").conflicts("passwordStdin"))
    .addHelpText("after", example("leafwatch users add dba@example.com --role admin"))
    .action(async (email: string, options: UserOptions) => usersAdd(features, email, options));

  users
    .command("list")
    .description("show the users")
    .addOption(formatOption())
    .addHelpText("after", example("leafwatch users list --format json"))
    .action(async (options: ListOptions) => usersList(features, options));

  users
    .command("change")
    .description("change a user's role, name or password, or disable them")
    .argument("<email>", "whom to change")
    .addOption(roleOption("what they may do"))
    .option("--name <name>", "what to call them")
    .addOption(passwordOption())
    .addOption(new Option("--oidc-only", "remove their password").conflicts("passwordStdin"))
    .option("--disable", "end their sessions, and refuse their sign-ins and tokens")
    .addOption(new Option("--enable", "undo --disable").conflicts("disable"))
    .addHelpText("after", example("leafwatch users change dev@example.com --role operator"))
    .action(async (email: string, options: UserOptions) => usersChange(features, email, options));

  users
    .command("remove")
    .description("remove a user, with their sessions and tokens")
    .argument("<email>", "whom to remove")
    .addHelpText("after", example("leafwatch users remove dev@example.com"))
    .action(async (email: string) => usersRemove(features, email));

  users
    .command("reset-admin")
    .description("get back in: make this address an enabled admin with a new password")
    .argument("<email>", "an existing user's address, or a new one")
    .addOption(passwordOption())
    .addHelpText("after", example("leafwatch users reset-admin dba@example.com"))
    .action(async (email: string, options: UserOptions) => usersResetAdmin(features, email, options));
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
    .addOption(formatOption())
    .addHelpText("after", example("leafwatch tokens list"))
    .action(async (options: ListOptions) => tokensList(features, options));

  tokens
    .command("revoke")
    .description("make a token stop working at once")
    .argument("<id>", "its id in the list")
    .addHelpText("after", example("leafwatch tokens revoke 1"))
    .action(async (id: string) => tokensRevoke(features, id));
}
