// Runs a real OpenID provider, and signs people in to aura with the official SDKs' clients.
// Arguments: the issuer to be, and aura's MCP URL. It ends by printing the signatures of the tokens that were issued.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as OldTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { startProvider } from "./provider.mjs";

const [issuer, resource] = process.argv.slice(2);
const redirectUrl = "http://127.0.0.1/callback"; // never fetched
const signatures = [];

// This client's ID tokens have aura's audience, as where a client and an API are one application.
const application = { client_id: resource, token_endpoint_auth_method: "none", redirect_uris: [redirectUrl] };
await startProvider(new URL(issuer).port, [application]);

// Does what a person does in a browser: follows redirects, signs in and consents. Returns the callback's query.
async function browse(start, login) {
  const cookies = new Map();
  let url = start;
  let body;
  while (!url.href.startsWith(redirectUrl)) {
    assert.equal(url.origin, issuer);
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) {
      cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    }
    const page = await response.text();
    assert.ok(response.status < 400, page);
    const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
    body = prompt && new URLSearchParams({ prompt, login, password: "any" });
    url = new URL(response.headers.get("location") ?? url, url);
  }
  return url.searchParams;
}

// What a client application keeps for one person.
function account(login, client, extraScope) {
  const kept = { client };
  return {
    kept,
    redirectUrl,
    clientMetadata: {
      redirect_uris: [redirectUrl],
      token_endpoint_auth_method: "none",
      grant_types: ["authorization_code", "refresh_token"],
    },
    clientInformation: () => kept.client,
    saveClientInformation: (value) => Object.assign(kept, { client: value }),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => Object.assign(kept, { verifier }),
    tokens: () => kept.tokens,
    saveTokens(tokens) {
      kept.tokens = tokens;
      signatures.push(tokens.access_token.split(".")[2]);
    },
    async redirectToAuthorization(url) {
      if (extraScope) {
        url.searchParams.set("scope", `${url.searchParams.get("scope")} ${extraScope}`);
      }
      kept.callback = await browse(url, login);
    },
  };
}

const info = { name: "test", version: "1" };
const kinds = {
  version1: () => [new OldClient(info), OldTransport],
  sessions: () => [new Client(info), StreamableHTTPClientTransport],
  stateless: () => [new Client(info, { versionNegotiation: { mode: "auto" } }), StreamableHTTPClientTransport],
};

// The first connection is refused, which makes the SDK find the provider, register and send the person there.
async function signIn(kind, authProvider, url = resource) {
  const [client, Transport] = kinds[kind]();
  const transport = new Transport(new URL(url), { authProvider });
  const refusal = await client.connect(transport).catch((error) => error);
  const { callback } = authProvider.kept;
  assert.ok(callback?.get("code"), `${kind}: ${callback} ${refusal}`);
  await transport.finishAuth(Transport === OldTransport ? callback.get("code") : callback);
}

async function connect(kind, authProvider, url = resource) {
  await signIn(kind, authProvider, url);
  const [client, Transport] = kinds[kind]();
  await client.connect(new Transport(new URL(url), { authProvider }));
  return client;
}

const call = (client, name) => client.callTool({ name, arguments: { text: "hello" } });
const processOf = async (client) => (await call(client, "old__pid")).content[0].text;
const lists = async (client, name) => (await client.listTools()).tools.some((tool) => tool.name === name);
const api = (token) => fetch(new URL("/api/v1/status", resource), { headers: { authorization: `Bearer ${token}` } });

for (const kind of Object.keys(kinds)) {
  const hers = account("alice");
  const alice = await connect(kind, hers);
  const bob = await connect(kind, account("bob"));
  assert.equal(alice.transport.sessionId === undefined, kind === "stateless");
  assert.equal((await call(alice, "whoami")).structuredContent.identity, "alice@acme.example");
  assert.equal((await call(bob, "whoami")).structuredContent.identity, "bob@acme.example");
  assert.deepEqual([await lists(alice, "new__echo"), await lists(bob, "new__echo")], [false, true]);
  assert.ok(!(await call(bob, "new__echo")).isError);

  const herProcesses = new Set([await processOf(alice), await processOf(alice)]);
  for (let round = 0; round < 4; round++) {
    assert.ok(!herProcesses.has(await processOf(bob)));
    // A token that aura refuses makes the SDK refresh it, as an expired one does.
    hers.kept.tokens.access_token = "no.longer.good";
    herProcesses.add(await processOf(alice));
  }
  assert.ok(herProcesses.size <= (kind === "stateless" ? 2 : 1), "a refresh lost her session");
  assert.equal((await api(hers.kept.tokens.access_token)).status, 200);
  await Promise.all([alice.close(), bob.close()]);
}

const operator = await connect("stateless", account("bob"), new URL("/internal/mcp", resource));
assert.ok((await operator.listTools()).tools.length > 0);

const outsider = account("mallory", { client_id: resource }, "openid");
await signIn("sessions", outsider);
assert.equal((await api(outsider.kept.tokens.access_token)).status, 403);
const withIDToken = await api(outsider.kept.tokens.id_token);
assert.equal(withIDToken.status, 401);
assert.match(await withIDToken.text(), /not an access token/);

process.stdout.write(`signatures: ${signatures.join(" ")}\n`, () => process.exit(0));
