import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { link, open, readFile, rm } from "node:fs/promises";
import { errorCode, Problem } from "../model/problem.ts";

const CIPHER = "aes-256-gcm";
const OPTIONS = { authTagLength: 16 };

/** Encrypts passwords as `v1.KEY_ID.NONCE.CIPHERTEXT.TAG`. The key's id tells a wrong key from damage. */
export interface Vault {
  encrypt(secret: string): string;
  decrypt(stored: string): string;
  opens(stored: string): boolean;
  /** Signs session cookies. It changes with the key. */
  sessionSecret: string;
}

function unreadable(cause: string): Problem {
  return new Problem("conflict", `The stored password cannot be read: ${cause}.`, {
    fix: "Restore the original LEAFWATCH_SECRET_KEY or secret.key, or edit the server and type its password again.",
  });
}

export function createVault(secretKey: string): Vault {
  const derive = (purpose: string, bytes: number): Buffer =>
    Buffer.from(hkdfSync("sha256", secretKey, "leafwatch", purpose, bytes));
  const key = derive("passwords", 32);
  const keyId = derive("key id", 6).toString("base64url");
  return {
    sessionSecret: derive("sessions", 32).toString("base64url"),
    encrypt(secret) {
      const nonce = randomBytes(12);
      const cipher = createCipheriv(CIPHER, key, nonce, OPTIONS);
      const sealed = Buffer.concat([cipher.update(secret, "utf8"), cipher.final()]);
      return [
        "v1",
        keyId,
        ...[nonce, sealed, cipher.getAuthTag()].map((part) => part.toString("base64url")),
      ].join(".");
    },
    opens: (stored) => stored.split(".")[1] === keyId,
    decrypt(stored) {
      const [, storedKeyId, nonce = "", sealed = "", tag = ""] = stored.split(".");
      if (storedKeyId !== keyId) throw unreadable("it was encrypted with another key");
      try {
        const decipher = createDecipheriv(CIPHER, key, Buffer.from(nonce, "base64url"), OPTIONS);
        decipher.setAuthTag(Buffer.from(tag, "base64url"));
        return Buffer.concat([decipher.update(sealed, "base64url"), decipher.final()]).toString("utf8");
      } catch {
        throw unreadable("it is damaged");
      }
    },
  };
}

/** Linking a finished draft into place means that no crash or rival start can leave half a key. */
async function createKeyFile(path: string): Promise<void> {
  const draft = `${path}.${randomBytes(6).toString("hex")}`;
  const file = await open(draft, "wx", 0o600);
  try {
    await file.writeFile(`${randomBytes(32).toString("base64url")}\n`);
    await file.sync();
    await link(draft, path);
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  } finally {
    await file.close();
    await rm(draft);
  }
}

/** Reads the key file, and creates it on first use. */
export async function loadKeyFile(path: string): Promise<string> {
  const key = await readFile(path, "utf8").catch(async (error: unknown) => {
    if (errorCode(error) !== "ENOENT") throw error;
    await createKeyFile(path);
    return readFile(path, "utf8");
  });
  if (key.trim() !== "") return key.trim();
  throw new Problem("invalid", `The key file ${path} is empty.`, {
    fix: "Restore it from a backup, or delete it and type the servers' passwords again.",
  });
}
