import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { simpleParser } from "mailparser";
import { SMTPServer } from "smtp-server";

// Real receivers of alerts, on the loopback address.

/** `answer` may be replaced. One that never ends the response is a receiver that hangs. */
export async function startReceiver(port = 0) {
  const receiver = { requests: [], answer: (response, _request) => response.end() };
  const server = createServer(async (request, response) => {
    const body = (await buffer(request)).toString();
    receiver.requests.push({ path: request.url, headers: request.headers, body, json: JSON.parse(body) });
    receiver.answer(response, request);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return Object.assign(receiver, {
    url: `http://127.0.0.1:${server.address().port}`,
    titles: () => receiver.requests.map(({ json }) => json.title),
    stop() {
      server.close();
      server.closeAllConnections();
    },
  });
}

/** Without a `password` it asks for no login, and without a `key` it has no TLS. It refuses nobody@. */
export async function startMailServer({ port = 0, password = null, ...tls } = {}) {
  const mails = [];
  const logins = [];
  const server = new SMTPServer({
    ...tls,
    disableReverseLookup: true,
    closeTimeout: 1,
    allowInsecureAuth: true,
    disabledCommands: [...(password ? [] : ["AUTH"]), ...(tls.key ? [] : ["STARTTLS"])],
    onAuth(auth, _session, done) {
      logins.push(auth.username);
      if (auth.password === password) done(null, { user: auth.username });
      else done(new Error(`No login with ${auth.password}`));
    },
    onRcptTo: ({ address }, _session, done) =>
      done(address.startsWith("nobody@") ? new Error("No such user") : null),
    async onData(stream, { secure, envelope }, done) {
      const recipients = envelope.rcptTo.map(({ address }) => address);
      mails.push({ ...(await simpleParser(stream)), secure, recipients });
      done();
    },
  });
  // A client that distrusts the certificate hangs up in the handshake.
  server.on("error", () => {});
  const listener = server.listen(port, "127.0.0.1");
  await once(listener, "listening");
  const smtp = {
    host: "127.0.0.1",
    port: listener.address().port,
    tls: "none",
    from: "leafwatch@example.test",
    to: ["dba@example.test"],
  };
  return { mails, logins, smtp, stop: () => new Promise((resolve) => server.close(resolve)) };
}
