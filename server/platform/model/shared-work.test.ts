import { setImmediate as turn } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { sharedWork } from "./shared-work.ts";

/** Each reading takes the value as it is at its start, and ends when the test says so. */
function slowStore() {
  const store = { value: 1, ends: [], share: sharedWork() };
  const ask = (key = "a") =>
    store.share(key, () => {
      const { value } = store;
      return new Promise((resolve, reject) => store.ends.push({ end: () => resolve(value), reject }));
    });
  return Object.assign(store, { ask });
}

test("who asks after a change sees it, and shares one reading with the others who did", async () => {
  const store = slowStore();
  const early = [store.ask(), store.ask()];
  await turn();
  store.value = 2;
  const late = [store.ask(), store.ask()];
  store.ends[0].end();
  await turn();
  store.ends[1].end();
  expect(await Promise.all([...early, ...late])).toEqual([1, 1, 2, 2]);
  expect(store.ends).toHaveLength(2);
});

test("other keys share nothing, and neither a failure nor a hang passes to those who ask later", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const store = slowStore();
  const [failing] = [store.ask("fails"), store.ask("hangs")];
  await turn();
  const later = [store.ask("fails"), store.ask("hangs")];
  store.ends[0].reject(new Error("lost"));
  await expect(failing).rejects.toThrow("lost");
  await vi.runAllTimersAsync();
  vi.useRealTimers();
  for (const { end } of store.ends.slice(2)) end();
  expect(await Promise.all(later)).toEqual([1, 1]);
});
