import { expect, test } from "vitest";
import { connectionInput } from "./model.ts";

const block = (label) => `-----BEGIN ${label}-----\nAAAA\n-----END ${label}-----\n`;

test.each(["sslCertificate", "sslRootCertificate"])(
  "%s, which is not secret, refuses a private key",
  (field) => {
    const parse = (text) =>
      connectionInput.safeParse({ host: "db.invalid", user: "u", database: "d", [field]: text });
    expect(parse(block("CERTIFICATE")).success).toBe(true);
    expect(parse(block("CERTIFICATE") + block("EC PRIVATE KEY")).error.issues).toMatchObject([
      { path: [field], message: expect.stringContaining("private key") },
    ]);
  },
);
