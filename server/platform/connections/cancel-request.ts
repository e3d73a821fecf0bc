import net from "node:net";
import type { TargetClient } from "./connect.ts";

const CANCEL_WAIT_MS = 2000;
const CANCEL_REQUEST_CODE = 80_877_102;

/** Hanging up is not enough: a server reads on to the end of the index before it notices. */
export function requestCancel(client: TargetClient): Promise<void> {
  const request = Buffer.alloc(16);
  [16, CANCEL_REQUEST_CODE, client.processID, client.secretKey].forEach((word, at) => {
    request.writeInt32BE(word, at * 4);
  });
  const socket = client.host.startsWith("/")
    ? net.connect(`${client.host}/.s.PGSQL.${client.port}`)
    : net.connect(client.port, client.host);
  return new Promise((resolve) => {
    socket.setTimeout(CANCEL_WAIT_MS, () => socket.destroy());
    socket.on("error", () => undefined).on("close", () => resolve());
    socket.resume().write(request);
  });
}
