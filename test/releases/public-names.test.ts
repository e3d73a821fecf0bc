import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { webhookBody } from "../../server/alerts/sending/webhook.ts";
import { groupBy } from "../../server/platform/model/grouping.ts";
import * as names from "./public-names.ts";
import { useSampleProduct } from "./sample-product.ts";
import { loadSample } from "./samples.ts";

const FILE = join(import.meta.dirname, "public-names.txt");
const fixture = useSampleProduct();

/** The file has all types and values of a field on one line. */
function readPins() {
  const lines = readFileSync(FILE, "utf8").split("\n").filter(Boolean);
  return new Set(
    lines.flatMap((line) => {
      const [name, kinds] = line.split(/: (.*)/);
      return kinds?.split(" | ").map((kind) => `${name}: ${kind}`) ?? name;
    }),
  );
}

function writePins(pins) {
  const groups = groupBy([...pins].sort(), (pin) => pin.replace(/: .*/, ": "));
  const lines = [...groups].map(
    ([start, same]) => start + same.map((pin) => pin.slice(start.length)).join(" | "),
  );
  writeFileSync(FILE, `${lines.join("\n")}\n`);
}

async function namesNow() {
  const { message } = await sampleMessage();
  return new Set([
    ...names.commandNames(),
    ...names.settingNames(),
    ...names.apiNames(),
    ...(await names.exportNames(fixture)),
    ...(await names.metricNames(fixture)),
    ...(await names.sqlNames(fixture)),
    ...(await names.outputNames(fixture)),
    ...names.webhookNames(webhookBody(message, { messageId: "id", createdAt: new Date() }, null)),
  ]);
}

/** From a copy that no Leafwatch has pruned. */
async function sampleMessage() {
  const untouched = await loadSample(fixture.server);
  return (await untouched.query("SELECT message FROM leafwatch.alert_deliveries ORDER BY id"))[0];
}

test("every public name still exists, none has come to demand more, and new ones are pinned", async () => {
  const pinned = readPins();
  const now = await namesNow();
  const isDemand = (line) => line.endsWith(names.REQUIRED);
  const added = [...now].filter((line) => !pinned.has(line));
  const ownerOf = (line) => line.slice(0, -names.REQUIRED.length).replace(/ \S+$/, "");
  const isOfReleased = (line) => pinned.has(ownerOf(line)) || pinned.has(`${ownerOf(line)}: object`);

  expect(
    [...pinned].filter((line) => !now.has(line) && !isDemand(line)),
    "Programs rely on these",
  ).toEqual([]);
  expect(
    added.filter((line) => isDemand(line) && isOfReleased(line)),
    "Programs do not give these",
  ).toEqual([]);
  if (process.env.PIN_PUBLIC_NAMES) writePins(now);
  else expect(added, "Pin these with PIN_PUBLIC_NAMES=1, if they can be kept for good").toEqual([]);
});
