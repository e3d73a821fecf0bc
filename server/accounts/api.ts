import type { Context } from "../api/context.ts";
import type { Actor } from "../platform/model/access.ts";
import type { AccountsApi } from "./model.ts";
import { getUser, listUsers } from "./store/users.ts";
import { addToken, listOwnTokens, revokeToken } from "./tokens.ts";
import { addUser, changeUser, removeUser } from "./users.ts";

export function accountsApi({ store }: Context, actor: Actor): AccountsApi {
  return {
    listUsers: (query) => listUsers(store.db, query),
    getUser: (userId) => getUser(store.db, userId),
    addUser: (user) => addUser(store, actor, user),
    changeUser: (userId, change) => changeUser(store, actor, userId, change),
    removeUser: (userId) => removeUser(store, actor, userId),
    listTokens: (query) => listOwnTokens(store, actor, query),
    addToken: (token) => addToken(store, actor, token),
    revokeToken: (tokenId) => revokeToken(store, actor, tokenId),
  };
}
