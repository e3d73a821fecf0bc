import { createRequire } from "node:module";

// The generated client's `Prisma` namespace, without loading the client: commands that open no store skip that.

export type * from "./generated/internal/prismaNamespace.ts";

// Prisma's runtime knows these by their classes, and loads the CommonJS copy of them.
const utils: typeof import("@prisma/client-runtime-utils") = createRequire(import.meta.url)(
  "@prisma/client-runtime-utils",
);

export const { DbNull, empty, join, PrismaClientKnownRequestError, raw, sql } = utils;
