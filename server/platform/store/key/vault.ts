import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { Problem } from "../../model/problem.ts";

const CIPHER = "aes-256-gcm";
const OPTIONS = { authTagLength: 16 };

/** Seals secrets as `v1.KEY_ID.NONCE.CIPHERTEXT.TAG`. The key's id tells a wrong key from damage. */
export interface Vault {
  encrypt(secret: string): string;
  decrypt(stored: string): string;
  /** Names the key that seals, and gives nothing of it away. */
  readonly keyId: string;
  /** Signs session cookies. It changes with the key. */
  readonly sessionSecret: string;
  /** Only for making the same vault in another thread. */
  revealKey(): string;
}

function derive(secretKey: string, purpose: string, bytes: number): Buffer {
  return Buffer.from(hkdfSync("sha256", secretKey, "leafwatch", purpose, bytes));
}

export function keyIdOf(secretKey: string): string {
  return derive(secretKey, "key id", 6).toString("base64url");
}

/** The id of the key that sealed a value. */
export function keyIdIn(stored: string): string | undefined {
  return stored.split(".")[1];
}

export function generateKey(): string {
  return randomBytes(32).toString("base64url");
}

function seal(secretKey: string, secret: string): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv(CIPHER, derive(secretKey, "passwords", 32), nonce, OPTIONS);
  const sealed = Buffer.concat([cipher.update(secret, "utf8"), cipher.final()]);
  const parts = [nonce, sealed, cipher.getAuthTag()].map((part) => part.toString("base64url"));
  return ["v1", keyIdOf(secretKey), ...parts].join(".");
}

function unseal(secretKey: string, stored: string): string {
  const [, , nonce = "", sealed = "", tag = ""] = stored.split(".");
  try {
    const key = derive(secretKey, "passwords", 32);
    const decipher = createDecipheriv(CIPHER, key, Buffer.from(nonce, "base64url"), OPTIONS);
    decipher.setAuthTag(Buffer.from(tag, "base64url"));
    return Buffer.concat([decipher.update(sealed, "base64url"), decipher.final()]).toString("utf8");
  } catch {
    throw new Problem("conflict", "The stored password cannot be read: it is damaged.", {
      fix: "Edit the server and type it again.",
    });
  }
}

export function createVault(secretKey: string): Vault {
  const keyId = keyIdOf(secretKey);
  return {
    keyId,
    sessionSecret: derive(secretKey, "sessions", 32).toString("base64url"),
    revealKey: () => secretKey,
    encrypt: (secret) => seal(secretKey, secret),
    decrypt(stored) {
      if (keyIdIn(stored) === keyId) return unseal(secretKey, stored);
      throw new Problem(
        "conflict",
        "The stored password cannot be read: it was encrypted with another key.",
        {
          fix: "Restart Leafwatch with the store's LEAFWATCH_SECRET_KEY or secret.key.",
        },
      );
    },
  };
}
