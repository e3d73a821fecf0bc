import { OAuth2Server } from "oauth2-mock-server";

/** An OIDC provider on loopback. It signs in whoever asks, with `provider.claims`. */
export async function startProvider() {
  const server = new OAuth2Server();
  await server.issuer.keys.generate("RS256");
  await server.start(0, "127.0.0.1");
  server.issuer.url = `http://127.0.0.1:${server.address().port}`;
  const provider = {
    server,
    claims: {},
    settings: {
      LEAFWATCH_OIDC_ISSUER: server.issuer.url,
      LEAFWATCH_OIDC_CLIENT_ID: "leafwatch",
      LEAFWATCH_OIDC_CLIENT_SECRET: "the-client-secret",
    },
    stop: () => server.stop(),
  };
  server.service.on("beforeTokenSigning", ({ payload }) => Object.assign(payload, provider.claims));
  server.service.on("beforeUserinfo", ({ body }) => Object.assign(body, provider.claims));
  return provider;
}
