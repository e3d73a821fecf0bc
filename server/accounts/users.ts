import { changesBetween } from "../audit/changes.ts";
import type { AuditAction, SettingChange } from "../audit/model.ts";
import { audit } from "../audit/store.ts";
import type { Call } from "../platform/feature.ts";
import type { Actor } from "../platform/model/access.ts";
import { fieldProblem, Problem } from "../platform/model/problem.ts";
import type { Queries } from "../platform/store/store.ts";
import type { NewUser, User, UserChange } from "./model.ts";
import { forgetGuesses, hashPassword } from "./passwords.ts";
import {
  deleteUser,
  endSessions,
  findUser,
  getUser,
  hasAdmin,
  hasUsers,
  insertUser,
  lockUsers,
  savePasswordHash,
  updateUser,
} from "./store/users.ts";

function auditUser(
  tx: Queries,
  actor: Actor,
  action: AuditAction,
  email: string,
  detail: string | null,
  changes?: SettingChange[],
): Promise<void> {
  return audit(tx, { actor: actor.name, action, subject: email, outcome: "succeeded", detail, changes });
}

async function keepAnAdmin(tx: Queries): Promise<void> {
  if (await hasAdmin(tx)) return;
  throw new Problem("conflict", "This is the last admin.", { fix: "Make someone else an admin first." });
}

export async function addUser({ store: { db }, actor }: Call, user: NewUser): Promise<User> {
  const hash = user.password === null ? null : await hashPassword(user.password);
  return db.$transaction(async (tx) => {
    await lockUsers(tx);
    if (!(await hasUsers(tx))) {
      const why = "The first account turns sign-in on, so it must be an admin with a password.";
      if (user.role !== "admin") throw fieldProblem("role", why, "Add an admin first.");
      if (hash === null) throw fieldProblem("password", why, "Give one.");
    }
    if (await findUser(tx, { email: user.email }))
      throw fieldProblem("email", `${user.email} has an account already.`, "Change that one.", "conflict");
    const id = await insertUser(tx, user);
    await savePasswordHash(tx, id, hash);
    await auditUser(tx, actor, "add-user", user.email, `As ${user.role}.`);
    return getUser(tx, id);
  });
}

function describeChange(before: User, { name, role, isDisabled, password }: UserChange): string {
  return [
    name !== undefined && name !== before.name && "New name.",
    role && role !== before.role && `From ${before.role} to ${role}.`,
    isDisabled === !before.isDisabled && (isDisabled ? "Disabled." : "Enabled."),
    password && "New password.",
    password === null && before.hasPassword && "Password removed.",
  ]
    .filter(Boolean)
    .join(" ");
}

export async function changeUser(
  { store: { db }, actor }: Call,
  id: number,
  change: UserChange,
): Promise<User> {
  const { password, ...fields } = change;
  const hash = password && (await hashPassword(password));
  return db.$transaction(async (tx) => {
    await lockUsers(tx);
    const before = await getUser(tx, id);
    await updateUser(tx, id, fields);
    await keepAnAdmin(tx);
    if (hash !== undefined) {
      await savePasswordHash(tx, id, hash);
      await forgetGuesses(tx, before.email);
    }
    if (hash !== undefined || change.isDisabled) await endSessions(tx, id);
    const after = await getUser(tx, id);
    if (password === null && before.hasPassword && !after.hasOidc) {
      const message = "That would leave them no way to sign in.";
      throw fieldProblem(
        "password",
        message,
        "Let them sign in through OIDC first, or disable them.",
        "conflict",
      );
    }
    const detail = describeChange(before, change);
    if (detail)
      await auditUser(tx, actor, "change-user", before.email, detail, changesBetween(before, change));
    return after;
  });
}

export function removeUser({ store: { db }, actor }: Call, id: number): Promise<void> {
  return db.$transaction(async (tx) => {
    await lockUsers(tx);
    const { email } = await getUser(tx, id);
    await deleteUser(tx, id);
    await keepAnAdmin(tx);
    await auditUser(tx, actor, "remove-user", email, null);
  });
}
