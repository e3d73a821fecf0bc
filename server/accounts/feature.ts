import type { Feature } from "../platform/feature.ts";
import { USERS_OWN } from "../platform/store/retention-rules.ts";
import { accountEndpoints, sessionEndpoints } from "./api.ts";
import { tokenCommands, userCommands } from "./command/account-commands.ts";
export const accounts = {
  title: "Accounts",
  endpoints: { ...sessionEndpoints, ...accountEndpoints },
  commands(program, features) {
    userCommands(program.command("users"), features);
    tokenCommands(program.command("tokens"), features);
  },
  retention: {
    users: { part: "current", stays: USERS_OWN },
    accounts: { part: "current", stays: "Its rows go with their user." },
    api_tokens: { part: "current", stays: USERS_OWN },
    sessions: { part: "current", deletes: ({ now }) => `r.expires_at < ${now}` },
    verifications: { part: "current", deletes: ({ now }) => `r.expires_at < ${now}` },
    sign_in_attempts: { part: "current", deletes: ({ now }) => `r.resets_at < ${now}` },
  },
} satisfies Feature;
