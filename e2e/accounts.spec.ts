import type { Page } from "@playwright/test";
import { startProvider } from "../test/oidc-provider.ts";
import { loginOf } from "../test/product.ts";
import { audit } from "./audit.ts";
import { expect, test } from "./fixtures.ts";
import { button, comeBackToTab, field, region, rows } from "./screen.ts";

async function signInAs(page: Page, { email, password }: ReturnType<typeof loginOf>) {
  await field(page, "Email").fill(email);
  await field(page, "Password").fill(password);
  await button(page, "Sign in").click();
}

async function signOut(page: Page) {
  await button(page, "Account").click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
}

test("a DBA turns sign-in on and adds a colleague, who makes a token and is later shut out", async ({
  page,
  ownProduct,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 40[0139]/);
  const product = await ownProduct();
  const [admin, colleague] = [loginOf("admin"), loginOf("colleague")];
  await page.goto(product.url);
  await page.getByRole("link", { name: "Settings" }).click();
  await field(page, "Email").fill(admin.email);
  await field(page, "Password").fill("short");
  await button(page, "Turn sign-in on").click();
  await expect(page.getByText("Use at least 12 characters.")).toBeVisible();
  await field(page, "Password").fill(admin.password);
  await button(page, "Turn sign-in on").click();

  await expect(rows(page, "Users")).toHaveText([/admin@example.comYouAdmin/]);
  await field(page, "Email").fill(colleague.email);
  await field(page, "Name").fill("<b>Col</b>");
  await field(page, "Password").fill(colleague.password);
  await button(page, "Add user").click();
  await expect(rows(page, "Users").last()).toHaveText("colleague@example.com<b>Col</b>ViewerPasswordNever");
  await audit(page, "users");
  await page.getByRole("link", { name: admin.email }).click();
  await expect(region(page, admin.email)).toBeVisible();
  await field(page, "Role").selectOption("viewer");
  await button(page, "Save").click();
  await button(page, "Give up the role").click();
  await expect(page.getByText("This is the last admin.")).toBeVisible();
  await signOut(page);

  await page.goto(`${product.url}/settings/users`);
  await signInAs(page, { ...colleague, password: "not the password" });
  await expect(page.getByText("The email address or the password is wrong.")).toBeVisible();
  await audit(page, "sign-in");
  await signInAs(page, colleague);
  await expect(page).toHaveURL(`${product.url}/settings/users`);
  await page.getByRole("link", { name: "See your role" }).click();

  await expect(field(page, "Role").locator("option")).toHaveText(["Viewer"]);
  await field(page, "What it is for").fill("Prometheus");
  await button(page, "Make token").click();
  const secret = await page.getByText(/^lw_[0-9a-f]{64}$/).innerText();
  const read = async () =>
    (await fetch(`${product.url}/api/v1/servers`, { headers: { authorization: `Bearer ${secret}` } })).status;
  expect(await read()).toBe(200);
  await audit(page, "account");
  await button(page, "Revoke").click();
  await button(page, "Revoke it").click();
  await expect(page.getByText(secret)).toBeHidden();
  expect(await read()).toBe(401);

  await field(page, "Current password").fill(colleague.password);
  await field(page, "New password").fill("another long password");
  await button(page, "Change password").click();
  await expect(page.getByText("Your other browsers are signed out.")).toBeVisible();

  await page.getByRole("link", { name: "Audit log" }).click();
  await expect(region(page, "Audit log")).toContainText(/0 entries.*Only admins see entries about users/);

  await page.goto(`${product.url}/alerts`);
  await expect(button(page, "Account")).toBeEnabled();
  await product.call("POST", "/session", admin);
  await product.call("PATCH", "/users/2", { isDisabled: true });
  expectedErrors.push(/Failed to fetch RSC payload/);
  await comeBackToTab(page);
  await expect(page).toHaveURL(`${product.url}/sign-in?next=%2Falerts`);
  await signInAs(page, { ...colleague, password: "another long password" });
  await expect(page.getByText("This account is disabled.")).toBeVisible();

  await signInAs(page, admin);
  await expect(page).toHaveURL(`${product.url}/alerts`);
  await page.goto(`${product.url}/audit?action=change-user`);
  const entries = rows(page, "Audit log");
  await expect(entries).toHaveText([/admin@example.comDisabled colleague@example.com\./]);
  await field(page, "Action").selectOption("Failed sign-in");
  await field(page, "Person").selectOption(colleague.email);
  await expect(entries).toHaveText([/Failed to sign in.*The account is disabled/, /The password was wrong/]);
  const today = (await entries.first().locator("time:visible").innerText()).slice(0, 10);
  await field(page, "From").fill(today);
  await expect(page).toHaveURL(new RegExp(`/settings/audit\\?.*from=${today}.*zone=Asia.{1,3}Kat`));
  await page.reload();
  await expect(entries.first()).toContainText("The account is disabled");
  await audit(page, "audit log with filters");
  await field(page, "To").fill("2001-01-01");
  await expect(region(page, "Audit log")).toContainText("The From date is after the To date.");
  for (const hidden of [admin.password, colleague.password, secret])
    expect(product.log).not.toContain(hidden);
});

test("single sign-on admits whom an admin has added, and tells the others why not", { tag: "@long" }, async ({
  page,
  ownProduct,
}) => {
  const provider = await startProvider();
  try {
    const product = await ownProduct((url) => ({ ...provider.settings, LEAFWATCH_PUBLIC_URL: url }));
    await product.addTeam();
    provider.claims = { sub: "7", email: "stranger@example.com", email_verified: true };
    await page.goto(`${product.url}/runs?status=failed`);
    await button(page, "Use single sign-on").click();
    await expect(page.getByText("Leafwatch has no account for your address")).toBeVisible();

    await product.call("POST", "/users", { email: "stranger@example.com", role: "operator" });
    await page.goto(`${product.url}/runs?status=failed`);
    await button(page, "Use single sign-on").click();
    await expect(page).toHaveURL(`${product.url}/runs?status=failed`);
    await button(page, "Account").click();
    await expect(page.getByRole("menu")).toContainText("stranger@example.comOperator");
  } finally {
    await provider.stop();
  }
});
