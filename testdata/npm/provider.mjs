// A real OpenID provider on loopback, at which any password is right. Run as a program, it prints its issuer.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const groups = { alice: ["sre"], bob: ["it"], mallory: ["sales"] };

export async function startProvider(port, clients) {
  const server = createServer().listen(port, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  const provider = new Provider(issuer, {
    jwks: { keys: [key] },
    cookies: { keys: ["for this test alone"] },
    scopes: ["openid", "mcp"],
    clients,
    issueRefreshToken: (_context, client) => client.grantTypeAllowed("refresh_token"),
    extraTokenClaims: (_context, { accountId }) => ({ email: `${accountId}@acme.example`, groups: groups[accountId] }),
    features: {
      registration: { enabled: true },
      resourceIndicators: {
        enabled: true,
        useGrantedResource: () => true,
        getResourceServerInfo: (_context, audience) => ({ audience, scope: "mcp", accessTokenFormat: "jwt" }),
      },
    },
  });
  server.on("request", provider.callback());
  return issuer;
}

if (process.argv[1].endsWith("provider.mjs")) {
  process.stdout.write(`${await startProvider(0, [])}\n`);
}
