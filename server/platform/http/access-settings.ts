import { BlockList, isIP } from "node:net";
import { ROLES, type Role } from "../model/access.ts";
import { Problem } from "../model/problem.ts";
import { type Environment, readSendingSettings, readSwitch } from "../settings.ts";

const DEFAULT_PORT = 7432;

export interface OidcSettings {
  issuer: string;
  clientId: string;
  /** Null for a public client. */
  clientSecret: string | null;
  /** Null admits only the users whom an admin has added. */
  defaultRole: Role | null;
  /** Take an address as verified even if the provider does not say so. */
  trustsEmail: boolean;
}

/** Where the dashboard is reached, and how people prove who they are. */
export interface AccessSettings {
  host: string;
  port: number;
  /** What browsers see, if LEAFWATCH_PUBLIC_URL says. */
  publicOrigin: string | null;
  trustedProxies: BlockList;
  oidc: OidcSettings | null;
}

export function isLoopback(host: string): boolean {
  return ["localhost", "::1", "[::1]"].includes(host) || (isIP(host) === 4 && host.startsWith("127."));
}

export function urlOf({ host, port }: Pick<AccessSettings, "host" | "port">): string {
  return `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
}

function readPort(env: Environment): number {
  const port = env.LEAFWATCH_PORT?.trim() || String(DEFAULT_PORT);
  if (/^\d{1,5}$/.test(port) && Number(port) <= 65535) return Number(port);
  throw new Problem("invalid", `LEAFWATCH_PORT is "${port}", which is not a port.`, {
    fix: "Give a number from 1 to 65535, or 0 for any free port.",
  });
}

function readTrustedProxies(env: Environment): BlockList {
  const proxies = new BlockList();
  for (const entry of (env.LEAFWATCH_TRUSTED_PROXIES?.trim() || "127.0.0.0/8 ::1")
    .split(/[\s,]+/)
    .filter(Boolean)) {
    const [, address = "", bits] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(entry) ?? [];
    const [family, allBits] = isIP(address) === 6 ? (["ipv6", 128] as const) : (["ipv4", 32] as const);
    if (!isIP(address) || Number(bits) > allBits) {
      throw new Problem("invalid", `LEAFWATCH_TRUSTED_PROXIES holds "${entry}".`, {
        fix: "List addresses or networks, such as 10.0.0.5, 192.168.0.0/24.",
      });
    }
    proxies.addSubnet(address, Number(bits ?? allBits), family);
  }
  return proxies;
}

function readOidc(env: Environment, publicOrigin: string | null): OidcSettings | null {
  const read = (name: string): string | null => env[name]?.trim() || null;
  const issuer = read("LEAFWATCH_OIDC_ISSUER");
  const clientId = read("LEAFWATCH_OIDC_CLIENT_ID");
  const clientSecret = read("LEAFWATCH_OIDC_CLIENT_SECRET");
  const role = read("LEAFWATCH_OIDC_DEFAULT_ROLE")?.toLowerCase() ?? null;
  const trustsEmail = readSwitch(env, "LEAFWATCH_OIDC_TRUST_EMAIL");
  if (!issuer && !clientId && !clientSecret && !role) return null;
  if (!issuer || !clientId || !publicOrigin) {
    const missing = !issuer ? "OIDC_ISSUER" : !clientId ? "OIDC_CLIENT_ID" : "PUBLIC_URL";
    throw new Problem("invalid", `OIDC sign-in is set up in part: LEAFWATCH_${missing} is missing.`, {
      fix: "Set it, or unset the LEAFWATCH_OIDC_ settings.",
    });
  }
  const url = /^https?:\/\/[^@?#]+$/i.test(issuer) && URL.canParse(issuer) ? new URL(issuer) : null;
  if (!url || (url.protocol !== "https:" && !isLoopback(url.hostname))) {
    throw new Problem("invalid", "LEAFWATCH_OIDC_ISSUER is not a plain https URL.", {
      fix: "Give the provider's issuer, such as https://id.example.com/realms/staff.",
    });
  }
  const defaultRole = ROLES.find((known) => known === role) ?? null;
  if (role && !defaultRole) {
    throw new Problem("invalid", `LEAFWATCH_OIDC_DEFAULT_ROLE is "${role}".`, {
      fix: `Write one of ${ROLES.join(", ")}, or unset it to admit only the users whom an admin has added.`,
    });
  }
  const bare = url.href.replace(/\/\.well-known\/openid-configuration$|\/+$/, "");
  return { issuer: bare, clientId, clientSecret, defaultRole, trustsEmail };
}

export function readAccessSettings(env: Environment): AccessSettings {
  const { publicUrl } = readSendingSettings(env);
  const publicOrigin = publicUrl && new URL(publicUrl).origin;
  return {
    host: env.LEAFWATCH_HOST?.trim().replace(/^\[(.*)\]$/, "$1") || "127.0.0.1",
    port: readPort(env),
    publicOrigin,
    trustedProxies: readTrustedProxies(env),
    oidc: readOidc(env, publicOrigin),
  };
}
