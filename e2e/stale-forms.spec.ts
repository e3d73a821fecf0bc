import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../server/platform/local-postgres/scratch-cluster.ts";
import { audit } from "./audit.ts";
import { expect, ORDERS, signIn, test } from "./fixtures.ts";
import { button, comeBackToTab, field } from "./screen.ts";

const COMPONENTS = join(import.meta.dirname, "../components");

/** These show nothing that is stored, and replace nothing. */
const BLANK_FORMS = [
  "accounts/first-admin-card.tsx",
  "accounts/new-user-form.tsx",
  "accounts/own-account-card.tsx",
  "accounts/sign-in-screen.tsx",
  "accounts/token-form.tsx",
  "alerts/silence-form.tsx",
  "fleet/changes/change-filters.tsx",
  "forms/form.tsx",
  "forms/page-form.tsx",
  "lab/lab-form.tsx",
  "maintenance/preview-screen.tsx",
  "maintenance/space/goal-form.tsx",
];

const thresholds = (owner, url = owner) => ({
  file: "thresholds/thresholds-card.tsx",
  url,
  path: `${owner}/thresholds`,
  fold: (page) => button(page, "Change thresholds"),
  save: "Save thresholds",
  label: "Bloat, in %",
  read: ({ own }) => [own.bloatPercent, own.unusedDays],
  write: (bloatPercent, unusedDays) => ["PUT", { bloatPercent, unusedDays }],
  others: [5, 6],
});

/**
 * Each form has a number in the field `label`, which the user edits, and another setting, which only someone
 * else does. `read` and `write` give both, and `others` are the second one's values before and after.
 */
function editingForms({ serverId, indexId, channelId, smtp }) {
  const window = { from: "01:00", to: "02:00", timeZone: "UTC" };
  return [
    {
      file: "fleet/form/server-form.tsx",
      url: `/servers/${serverId}/edit`,
      path: `/servers/${serverId}`,
      fold: (page) => button(page, "Change the budget"),
      save: "Save changes",
      label: "Pages per run",
      read: ({ budget }) => [budget.maxPagesPerRun / 1000, budget.maxAgeHours],
      write: (thousands, maxAgeHours) => [
        "PATCH",
        { budget: { maxPagesPerRun: thousands * 1000, maxAgeHours } },
      ],
      others: [5, 6],
      scale: 1000,
    },
    {
      file: "integrity/schedule-card.tsx",
      url: `/servers/${serverId}/integrity`,
      path: `/servers/${serverId}`,
      save: "Save schedule",
      label: "Every",
      conflict: "Schedule",
      shown: (hours) => `Every ${hours} hours`,
      read: ({ integritySchedule, budget }) => [integritySchedule.seconds / 3600, budget.maxAgeHours],
      write: (hours, maxAgeHours) => [
        "PATCH",
        { integritySchedule: { kind: "interval", seconds: hours * 3600 }, budget: { maxAgeHours } },
      ],
      others: [5, 6],
    },
    {
      file: "workload/advisor-settings.tsx",
      url: `/servers/${serverId}/advisor`,
      fold: (page) => page.locator("summary", { hasText: "the storage budget" }),
      path: `/servers/${serverId}`,
      save: "Save settings",
      label: "Every",
      conflict: "Schedule",
      shown: (hours) => `Every ${hours} hours`,
      read: ({ advisorSchedule, viewersSeeQueryText }) => [
        advisorSchedule.seconds / 3600,
        viewersSeeQueryText,
      ],
      write: (hours, viewersSeeQueryText) => [
        "PATCH",
        {
          readsStatements: true,
          advisorSchedule: { kind: "interval", seconds: hours * 3600 },
          viewersSeeQueryText,
        },
      ],
      others: [false, true],
    },
    {
      file: "maintenance/maintenance-form.tsx",
      url: `/servers/${serverId}/maintenance`,
      path: `/servers/${serverId}/maintenance`,
      save: "Save settings",
      label: "Cool-down, in days",
      read: ({ policy }) => [policy.coolDownDays, policy.dryRun],
      write: (coolDownDays, dryRun) => ["PUT", { policy: { window, coolDownDays, dryRun } }],
      others: [false, true],
    },
    thresholds(`/servers/${serverId}`, `/servers/${serverId}/settings`),
    { ...thresholds(`/indexes/${indexId}`, `/indexes/${indexId}/thresholds`), fold: undefined },
    {
      file: "accounts/user-form.tsx",
      url: "/settings/users/2",
      path: "/users/2",
      save: "Save",
      label: "Name",
      read: ({ name, isDisabled }) => [Number(name), isDisabled],
      write: (name, isDisabled) => ["PATCH", { name: String(name), isDisabled }],
      others: [false, true],
    },
    {
      file: "storage/retention-card.tsx",
      url: "/settings/storage",
      path: "/retention",
      save: /^Save/,
      label: "Days to keep every snapshot",
      read: ({ rawDays, rollUpDays }) => [rawDays, rollUpDays],
      write: (rawDays, rollUpDays) => ["PUT", { rawDays, rollUpDays }],
      others: [400, 800],
    },
    {
      file: "alerts/channel-form.tsx",
      url: `/alerts/channels/${channelId}`,
      path: `/alert-channels/${channelId}`,
      save: "Save changes",
      label: "Name",
      read: ({ name, smtp }) => [Number(name), smtp.to],
      write: (name, to) => [
        "PUT",
        { kind: "email", name: String(name), enabled: false, smtp: { ...smtp, to } },
      ],
      others: [["a@example.com"], ["a@example.com", "b@example.com"]],
    },
    {
      file: "alerts/forecast-setting.tsx",
      url: "/alerts/channels",
      path: "/alert-settings",
      save: "Save",
      label: "Days ahead",
      read: ({ forecastDays }) => [forecastDays, null],
      write: (forecastDays) => ["PUT", { forecastDays }],
      others: [null, null],
    },
  ];
}

function filesWithForms() {
  return ["../app", "."].flatMap((folder) =>
    readdirSync(join(COMPONENTS, folder), { recursive: true, encoding: "utf8" })
      .map((name) => join(folder, name))
      .filter(
        (name) =>
          name.endsWith(".tsx") && /<(page)?form\b/i.test(readFileSync(join(COMPONENTS, name), "utf8")),
      ),
  );
}

const isSave = (message) => ["PUT", "PATCH"].includes((message.request?.() ?? message).method());

async function tryForm(page, product, form) {
  const { path, label, others, scale = 1 } = form;
  const store = (value, other) =>
    product.call(form.write(value, other)[0], path, form.write(value, other)[1]);
  const stored = async () => form.read(await product.call("GET", path));
  const text = (value) => String(value * scale);
  const input = field(page, label);
  const save = () => page.getByRole("button", { name: form.save, exact: true }).click();
  const unfold = async () => form.fold?.(page).click();

  await store(11, others[0]);
  await page.goto(`${product.url}${form.url}`);
  await unfold();
  await expect(input).toBeEnabled();

  // Back shows what is stored.
  await page.getByRole("banner").getByRole("link", { name: "Runs" }).click();
  await page.waitForURL("**/runs");
  await store(12, others[0]);
  await page.goBack();
  await unfold();
  await expect(input).toHaveValue(text(12));

  // The same field: nothing is saved, however often Save is pressed, until the user has chosen.
  await input.fill(text(20));
  await store(13, others[0]);
  await save();
  const conflict = page.getByRole("group", { name: `Conflict: ${form.conflict ?? label}` });
  await expect(conflict.getByRole("row").last().getByRole("cell")).toHaveText(
    [13, 20].map(form.shown ?? text),
  );
  await save();
  await expect(input).toHaveValue(text(20));
  expect(await stored()).toEqual([13, others[0]]);
  if (form.label === "Days to keep every snapshot") await audit(page, "a conflict");
  await button(conflict, "Keep mine").click();

  // Another field, changed at the last moment: between the form's reading and its writing.
  let isFirstTry = true;
  await page.route(`**/api/v1${path}`, async (route) => {
    if (isSave(route.request()) && isFirstTry) {
      isFirstTry = false;
      await store(13, others[1]);
    }
    await route.continue();
  });
  await Promise.all([page.waitForResponse((response) => isSave(response) && response.ok()), save()]);
  expect(await stored()).toEqual([20, others[1]]);
  await page.unrouteAll({ behavior: "ignoreErrors" });
  if (/edit|users|channels\//.test(form.url)) await page.waitForURL((url) => url.pathname !== form.url);
}

async function tryTriage(page, product, findingId) {
  const path = `/findings/${findingId}`;
  await page.goto(`${product.url}${path}`);
  await button(page, "Snooze").click();
  await field(page, "Note").fill("mine");
  await product.call("PATCH", path, { state: "dismissed", note: "theirs" });
  // Coming back to the tab starts a live refresh at once. The second one shows that the first is over.
  const requests = [];
  page.on("request", (request) => requests.push(new URL(request.url()).pathname));
  await expect
    .poll(async () => {
      await comeBackToTab(page);
      return requests.filter((one) => one === "/api/v1/session").length;
    })
    .toBeGreaterThan(1);
  expect(requests).not.toContain(path);
  await button(page.getByRole("dialog"), "Snooze").click();
  await expect(page.getByRole("dialog")).toContainText('is now dismissed, with the note "theirs"');
  await expect(field(page, "Note")).toHaveValue("mine");
  expect(await product.call("GET", path)).toMatchObject({ state: "dismissed" });

  await button(page, "Cancel").click();
  await page.getByRole("banner").getByRole("link", { name: "Runs" }).click();
  await page.waitForURL("**/runs");
  await page.goBack();
  await expect(button(page, "Restore")).toBeVisible();
}

test("every form shows what is stored after Back, and undoes nobody's change", async ({
  page,
  database,
  ownProduct,
  expectedErrors,
}) => {
  test.slow();
  expectedErrors.push(/status of (403|412)/);
  await database.query(`${ORDERS}; CREATE INDEX orders_again ON orders (id)`);
  const product = await ownProduct();
  await product.addTeam();
  await signIn(page, product, "admin");
  const databases = { include: [database.connection.database] };
  const { id: serverId } = await product.addServer("Orders", database.connection, { databases });
  await product.snapshot(serverId);
  const [finding] = (await product.call("GET", "/findings")).items;
  const smtp = { host: "127.0.0.1", port: await freePort(), from: "lw@example.com", to: ["a@example.com"] };
  const channel = await product.call("POST", "/alert-channels", {
    kind: "email",
    name: "Mail",
    enabled: false,
    smtp,
  });
  const forms = editingForms({ serverId, indexId: finding.indexId, channelId: channel.id, smtp });

  // The last needs pgvector, so recall.spec.ts tries it.
  const tried = [
    ...new Set(forms.map(({ file }) => file)),
    "findings/finding-triage.tsx",
    "recall/search-setting-card.tsx",
  ];
  expect(filesWithForms().sort(), "Add each new form to this test").toEqual(
    [...tried, ...BLANK_FORMS].sort(),
  );
  for (const file of BLANK_FORMS) {
    const source = readFileSync(join(COMPONENTS, file), "utf8");
    expect(source, `${file} replaces nothing`).not.toMatch(/"(PUT|PATCH)", (?!"\/session\/password")/);
  }

  await test.step("triage", () => tryTriage(page, product, finding.id));
  for (const form of forms) await test.step(form.path, () => tryForm(page, product, form));

  await test.step("a policy that was turned off stays off", async () => {
    const path = `/servers/${serverId}/maintenance`;
    await page.goto(`${product.url}${path}`);
    await field(page, "Maximum rebuilds per window").fill("9");
    await product.call("PUT", path, { policy: null });
    await button(page, "Save settings").click();
    await expect(page.getByRole("row", { name: "Rebuild automatically Off On" })).toBeVisible();
    await button(page, "Use stored").click();
    await expect(field(page, "Rebuild automatically")).not.toBeChecked();
  });

  await test.step("a secret that someone else replaced is not overwritten unasked", async () => {
    await page.goto(`${product.url}/settings/users/3`);
    await field(page, "New password").fill("my choice of password");
    await product.call("PATCH", "/users/3", { password: "their choice of password" });
    await button(page, "Save").click();
    await expect(page.getByText("someone else changed a stored secret")).toBeVisible();
    await button(page, "Save").click();
    await page.waitForURL("**/settings/users");
  });

  await test.step("admins are asked before they lock themselves out", async () => {
    await product.call("PATCH", "/users/3", { role: "admin" });
    await page.goto(`${product.url}/settings/users/1`);
    await field(page, "Disabled").check();
    await field(page, "Name").press("Enter");
    await expect(page.getByRole("alertdialog")).toContainText("Disable your own account?");
    await button(page, "Keep it").click();
    expect(await product.call("GET", "/users/1")).toMatchObject({ isDisabled: false });
    await field(page, "Disabled").uncheck();
    await field(page, "Role").selectOption("viewer");
    await button(page, "Save").click();
    await button(page, "Give up the role").click();
    await expect(page.getByRole("heading", { name: "Not for your role" })).toBeVisible();
    expect((await product.call("GET", "/session")).actor.role).toBe("viewer");
  });

  await test.step("a viewer reads the schedule of checks, and can neither change it nor start one", async () => {
    await page.goto(`${product.url}/servers/${serverId}/integrity`);
    await expect(page.getByText("Checks run on a schedule: every 20 hours.")).toBeVisible();
    await expect(page.getByRole("button", { name: /^(Check|Save)/ })).toHaveCount(0);
  });
});

test("Save applies a typed connection string whole or refuses it, and a list is not one pattern", {
  tag: "@long",
}, async ({ page, leafwatch, bareDatabase: database, expectedErrors }) => {
  expectedErrors.push(/status of 400/);
  const earlier = {
    ...database.connection,
    database: "postgres",
    sslMode: "require",
    connectTimeoutSeconds: 7,
  };
  const { id } = await leafwatch.addServer("Orders", earlier, { paused: true });
  const stored = () => leafwatch.call("GET", `/servers/${id}`);
  const box = field(page, "Connection string");
  await page.goto(`/servers/${id}/edit`);

  await box.fill("host='unclosed");
  await button(page, "Save changes").click();
  await expect(box).toHaveAccessibleDescription(/unclosed quote/);
  await expect(box).toBeFocused();

  await box.fill(database.url.replace(/\?.*/, ""));
  await button(page, "Save changes").click();
  await expect(box).toHaveAccessibleDescription(/TLS mode went from require to prefer/);
  expect((await stored()).connection.sslMode).toBe("require");

  await button(page, "Choose databases").click();
  await field(page, "Exclude").fill("secret, postgres");
  await button(page, "Save changes").click();
  await expect(field(page, "Exclude")).toHaveAccessibleDescription(/a line of its own/);

  await field(page, "Exclude").fill('secret\n"a, b"');
  const { host, port } = database.connection;
  await box.fill(`host=${host} port=${port} user=first dbname=postgres`);
  await field(page, "User").fill("second");
  await button(page, "Save changes").click();
  await expect(box).toHaveAccessibleDescription(/replaced what you typed for user/);
  expect((await stored()).connection.user).toBe(earlier.user);

  await box.fill(
    `host=${host} port=${port} user=another dbname=${database.connection.database} sslmode=disable`,
  );
  await field(page, "Password").fill("typed after the string");
  await button(page, "Save changes").click();
  await page.waitForURL(`/servers/${id}`);
  expect(await stored()).toMatchObject({
    connection: {
      database: database.connection.database,
      user: "another",
      hasPassword: true,
      sslMode: "disable",
      connectTimeoutSeconds: 45,
    },
    databases: { exclude: ["secret", "a, b"] },
  });
});
