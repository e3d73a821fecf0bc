import { createHmac } from "node:crypto";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { startMailServer, startReceiver } from "../../../test/receivers.ts";
import { formatSummary, labelledSummary } from "../format.ts";
import { messageOf, plainMessage } from "../grouping.ts";
import { outline } from "./outline.ts";
import { renderBody, send } from "./send.ts";

const settings = { publicUrl: "http://localhost:7432", allowsLinkLocal: false };
const envelope = { messageId: "m-1", createdAt: new Date("2030-01-01T00:00:00Z") };
const HOSTILE =
  "<!channel> @here <https://a.test|b> ``` *x* &amp; <img src=x> =?utf-8?Q?hi?=\r\nBcc: c@example.test\n.\n";

async function own(starting) {
  const started = await starting;
  onTestFinished(started.stop);
  return started;
}

function itemsAbout(name, count = 1, id = 1) {
  const subject = {
    indexId: 1,
    database: name,
    schema: name,
    name,
    findingId: 1,
    operationId: null,
    summary: name,
  };
  const event = {
    kind: "finding-opened",
    severity: "warning",
    title: name,
    detail: name,
    path: "/findings/1",
    subject,
  };
  return Array(count).fill({ event, alert: { id, serverId: 1, serverName: name } });
}
const messageAbout = (name, count = 1) => messageOf(itemsAbout(name, count));

const deliver = (to, message = plainMessage("test", "Hello")) =>
  send(to, renderBody(to.kind, message, envelope, settings), envelope, settings);

test.each([
  ["a plain secret of some length", "a plain secret of some length"],
  [`whsec_${Buffer.alloc(24, 200).toString("base64")}`, Buffer.alloc(24, 200)],
])("a webhook carries names unchanged, and is signed with %s", async (signingSecret, key) => {
  const receiver = await own(startReceiver());
  const url = `${receiver.url.replace("127.0.0.1", "localhost")}/hook?token=1`;
  expect(await deliver({ kind: "webhook", url, signingSecret }, messageAbout(`${HOSTILE}ü`))).toMatchObject({
    status: "delivered",
  });
  const [{ path, headers, body, json }] = receiver.requests;
  const signature = createHmac("sha256", key)
    .update(`m-1.${headers["webhook-timestamp"]}.${body}`)
    .digest("base64");
  expect([path, headers["webhook-id"], headers["webhook-signature"]]).toEqual([
    "/hook?token=1",
    "m-1",
    `v1,${signature}`,
  ]);
  expect(json).toMatchObject({
    id: "m-1",
    alerts: [{ subjects: [{ name: `${HOSTILE}ü` }], url: "http://localhost:7432/findings/1" }],
  });
});

test("no name becomes markup in Slack, or makes a block too long", () => {
  const name = fc.string({
    unit: fc.constantFrom(HOSTILE, ..."<>&`@\n😀", "&".repeat(200), "channel"),
    minLength: 1,
  });
  const property = fc.property(name, fc.integer({ min: 1, max: 12 }), (text, count) => {
    const body = JSON.parse(renderBody("slack", messageAbout(text, count), envelope, { publicUrl: null }));
    expect(body.text).toMatch(/^```\n[^`<>]*\n```$/);
    // A receiver splits or cuts a longer text, and the rest would stand outside the code block.
    expect(body.text.length).toBeLessThanOrEqual(4000);
    expect(JSON.stringify(body)).not.toMatch(/[<>]|@here|@channel|&(?!amp;|lt;|gt;)|\\ud[89a-f]/);
    for (const block of body.blocks) {
      expect(block.text.type).toBe("plain_text");
      expect(block.text.text.length).toBeLessThanOrEqual(3000);
    }
  });
  fc.assert(property, { seed: 1 });
});

test("no name becomes a header, a recipient or HTML in a mail", async () => {
  const server = await own(startMailServer());
  await deliver({ kind: "email", smtp: server.smtp, password: null }, messageAbout(HOSTILE));
  const [mail] = server.mails;
  const flat = HOSTILE.replace(/[\r\n]+/g, " ");
  expect(mail.subject.replaceAll("\u200b", "").trim()).toBe(`[Leafwatch] ${flat}: ${flat}`.trim());
  expect([mail.recipients, mail.bcc, mail.messageId]).toEqual([
    ["dba@example.test"],
    undefined,
    "<m-1@example.test>",
  ]);
  expect(mail.text).toContain(flat);
  expect([...new Set(mail.html.match(/<\w+/g))].sort()).toEqual(["<a", "<div", "<h1", "<h2", "<p"]);
  expect(mail.html.match(/href="[^"]*"/g)).toEqual(['href="http://localhost:7432/findings/1"']);
});

test("a redirect is not followed, and nothing of an answer but its status is kept", async () => {
  const [receiver, elsewhere] = [await own(startReceiver()), await own(startReceiver())];
  for (const [code, status] of [
    ...[302, 307, 400, 403, 404, 410].map((final) => [final, "final"]),
    [500, "refused"],
    [429, "unavailable"],
    [503, "unavailable"],
  ]) {
    receiver.answer = (response, { url }) =>
      response.writeHead(code, url, { location: elsewhere.url + url }).end(url);
    const result = await deliver({ kind: "slack", url: `${receiver.url}/hunter2` });
    expect(result).toMatchObject({ status, outcome: expect.stringContaining(`answered ${code}`) });
    expect(result.outcome).not.toContain("hunter2");
  }
  expect(elsewhere.requests).toEqual([]);
  expect((await deliver({ kind: "slack", url: receiver.url.replace("http", "https") })).outcome).toContain(
    "does not speak TLS",
  );
});

test("Retry-After is read as seconds or as a date by the receiver's clock, and a webhook's 404 may pass", async () => {
  const receiver = await own(startReceiver());
  const date = "Mon, 01 Jan 2001 00:00:00 GMT";
  for (const [after, retryAfterSeconds] of [
    ["30", 30],
    ["Mon, 01 Jan 2001 00:02:00 GMT", 120],
    ["9".repeat(400), 86_400],
    ["soon", undefined],
    ["0", undefined],
  ]) {
    receiver.answer = (response) => response.writeHead(404, { date, "retry-after": after }).end();
    const result = await deliver({ kind: "webhook", url: receiver.url, signingSecret: "x" });
    expect(result).toMatchObject({ status: "refused", retryAfterSeconds });
  }
});

test("a mail server's refusals are explained, and no login goes to one that lacks the encryption asked for", async () => {
  const server = await own(startMailServer({ password: "right" }));
  const outcome = async (smtp, password = "right") =>
    (await deliver({ kind: "email", smtp: { ...server.smtp, user: "me", ...smtp }, password })).outcome;
  expect(await outcome({ tls: "starttls" })).toContain("refused STARTTLS");
  expect(await outcome({ tls: "tls" })).toContain("does not speak TLS");
  expect(server.logins).toEqual([]);
  expect(await outcome({}, "hunter2")).toBe(
    "The mail server refused the login (535). Check the user and the password.",
  );
  expect(await outcome({ to: ["nobody@example.test"] })).toContain("550 No such user");
  expect(await outcome({ to: ["a@example.test", "nobody@example.test"] })).toContain("but not for nobody@");
});

test("a grouped alert names an index with two findings once, and counts the findings that it leaves out", () => {
  const [item] = itemsAbout("shop");
  const items = ["a", "b", "a", "c", "d", "e", "f", "f"].map((name, at) => ({
    ...item,
    event: {
      ...item.event,
      detail: null,
      subject: { ...item.event.subject, name, summary: `Finding ${at}.` },
    },
  }));
  expect(outline(messageOf(items), null).sections[0].lines).toEqual([
    "shop.a: Finding 0.",
    "Also: Finding 2.",
    "shop.b: Finding 1.",
    "shop.c: Finding 3.",
    "shop.d: Finding 4.",
    "shop.e: Finding 5.",
    "And 2 more.",
  ]);
});

test("an alert names the kind of a finding once for people, and first for programs", () => {
  const read = (kind, summary) => formatSummary({ summary: labelledSummary(kind, summary) });
  expect(labelledSummary("duplicate", "Duplicate of a.")).toBe("Duplicate. Duplicate of a.");
  expect(read("duplicate", "Duplicate of a.")).toBe("Duplicate of a.");
  expect(read("redundant", "Covered by redundant_k.")).toBe("Redundant. Covered by redundant_k.");
});

test("a message has room for only so many alerts, and counts the rest", () => {
  const message = messageOf(Array.from({ length: 60 }, (_, id) => itemsAbout("a", 3, id)).flat());
  expect([message.title, message.alerts.length]).toEqual(["a: 180 findings opened", 50]);
  expect(renderBody("slack", message, envelope, settings)).toContain("And 150 more");
});
