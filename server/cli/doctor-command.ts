import type { Command } from "commander";

export function defineDoctorCommands(_program: Command): void {}
