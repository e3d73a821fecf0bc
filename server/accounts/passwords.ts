// better-auth takes a while to load, and most commands never need it.

export async function hashPassword(password: string): Promise<string> {
  return (await import("better-auth/crypto")).hashPassword(password);
}

export async function isPasswordOf(hash: string, password: string): Promise<boolean> {
  return (await import("better-auth/crypto")).verifyPassword({ hash, password });
}
