import type { Command } from "commander";

export function defineExportCommands(_program: Command): void {}
