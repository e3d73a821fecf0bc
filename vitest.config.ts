import { defineConfig } from "vitest/config";

const FOLDERS = ["server", "components", "test"];

// `vitest --mode long` adds the slow tests: whole files by their name, and single ones by their tag.
export default defineConfig(({ mode }) => ({
  resolve: { alias: { "@": import.meta.dirname } },
  test: {
    include: FOLDERS.map((folder) => `${folder}/**/*.test.ts`),
    exclude: mode === "long" ? [] : ["**/*.long.test.ts"],
    globalSetup: "test/build.ts",
    tags: [{ name: "long", skip: mode !== "long" }],
    // Time-outs only catch hangs: most tests start a real server, perhaps on a busy machine.
    testTimeout: mode === "long" ? 1_800_000 : 120_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000 } },
    // Tests mostly wait for PostgreSQL, so two cores can take three files at once.
    maxWorkers: 3,
    // Loading the backend afresh for each file would be a large part of the run.
    isolate: false,
    // The collector otherwise starts with a tiny young generation, and runs all the time.
    execArgv: ["--min-semi-space-size=32"],
    unstubEnvs: true,
  },
}));
