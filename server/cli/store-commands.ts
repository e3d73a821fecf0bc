import type { Command } from "commander";

export function defineStoreCommands(_program: Command): void {}
