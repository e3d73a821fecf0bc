import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import type { TargetClient } from "./connect.ts";

/** How an open connection travels. Behind a pooler, that is the way to the pooler. */
export interface Transport {
  /** By a Unix socket or a loopback address. */
  isLocal: boolean;
  /** Null without TLS. */
  tls: { protocol: string; certificateEndsAt: Date | null } | null;
}

export function transportOf(client: TargetClient): Transport {
  const socket = client.connection.stream as Socket;
  const isLocal = client.host.startsWith("/") || /^(::1$|(::ffff:)?127\.)/.test(socket.remoteAddress ?? "");
  if (!(socket instanceof TLSSocket)) return { isLocal, tls: null };
  const end = socket.getPeerCertificate().valid_to;
  return {
    isLocal,
    tls: { protocol: socket.getProtocol() ?? "TLS", certificateEndsAt: end ? new Date(end) : null },
  };
}
