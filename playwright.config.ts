import { defineConfig } from "@playwright/test";
import { findChromium } from "./e2e/chromium.ts";

export default defineConfig({
  testDir: "e2e",
  workers: 2,
  forbidOnly: true,
  // Time-outs only catch hangs: the machine may be busy.
  timeout: 180_000,
  // Well over the 15 seconds between an idle page's refreshes.
  expect: { timeout: 45_000 },
  reporter: "list",
  use: {
    actionTimeout: 45_000,
    navigationTimeout: 60_000,
    viewport: { width: 1280, height: 900 },
    // Unlike any likely server's, so that a time formatted on the server breaks hydration here.
    timezoneId: "Asia/Kathmandu",
    locale: "de-DE",
    permissions: ["clipboard-read", "clipboard-write"],
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: findChromium(),
      // Without a graphics card, Chromium would imitate one, which costs more than drawing in software.
      args: ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-pings"],
    },
  },
});
