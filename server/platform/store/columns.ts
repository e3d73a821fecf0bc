import { CLOCK_TOLERANCE_MS } from "../model/time.ts";
import * as Prisma from "./prisma.ts";

// Conversions between the model and Prisma's column values.

export function toIso(value: Date | null): string | null {
  return value?.toISOString() ?? null;
}

export function toJson(value: object): Prisma.InputJsonValue {
  return value as Prisma.InputJsonValue;
}

export function toNullableJson(value: object | null): Prisma.InputJsonValue | typeof Prisma.DbNull {
  return value === null ? Prisma.DbNull : toJson(value);
}

/** JSON columns hold only what this code wrote from the model. */
export function fromJson<Value>(value: Prisma.JsonValue): Value {
  return value as Value;
}

export function isUniqueViolation(error: unknown): boolean {
  return error instanceof Prisma.PrismaClientKnownRequestError && error.code === "P2002";
}

export function iso(time: string): Prisma.Sql {
  return Prisma.raw(`to_char(${time}, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`);
}

// A store can hold times from a clock that was ahead: its own, or that of a worker of an earlier release.

/** Nothing that has happened is dated later than this. */
export const LATEST_TIME = Prisma.raw(`(now() + interval '${CLOCK_TOLERANCE_MS} ms')`);
