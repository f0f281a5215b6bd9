// From the Connect package to a signed-in agent, through a real provider and a browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import {
  type Client,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { signIn } from "./support/browser.ts";
import { REVISIONS, type Revision, connect, execute, search, withToken } from "./support/client.ts";
import { Installation } from "./support/installation.ts";
import { listen } from "./support/listen.ts";
import { startProvider } from "./support/provider.ts";

/** What an agent keeps about one server. */
class Agent implements OAuthClientProvider {
  readonly redirectUrl: string;
  authorization?: URL;
  #client?: StoredOAuthClientInformation;
  #discovery?: OAuthDiscoveryState;
  #tokens?: StoredOAuthTokens;
  #verifier = "";

  constructor(redirectUrl: string, clientId?: string) {
    this.redirectUrl = redirectUrl;
    this.#client = clientId ? { client_id: clientId } : undefined;
  }

  get clientMetadata() {
    return { redirect_uris: [this.redirectUrl], token_endpoint_auth_method: "none" };
  }
  clientInformation = () => this.#client;
  saveClientInformation = (client: StoredOAuthClientInformation) => void (this.#client = client);
  discoveryState = () => this.#discovery;
  saveDiscoveryState = (state: OAuthDiscoveryState) => void (this.#discovery = state);
  tokens = () => this.#tokens;
  saveTokens = (tokens: StoredOAuthTokens) => void (this.#tokens = tokens);
  codeVerifier = () => this.#verifier;
  saveCodeVerifier = (verifier: string) => void (this.#verifier = verifier);
  redirectToAuthorization = (url: URL) => void (this.authorization = url);

  async signIn(t: TestContext, revision: Revision, url: URL, login: string): Promise<Client> {
    const transport = () => new StreamableHTTPClientTransport(url, { authProvider: this });
    const first = transport();
    await assert.rejects(connect(t, revision, first));
    assert.ok(this.authorization, "the client found no provider");
    assert.equal(this.authorization.searchParams.get("code_challenge_method"), "S256");
    assert.equal(this.authorization.searchParams.get("resource"), url.href);
    await first.finishAuth((await signIn(this.authorization, login)).searchParams);
    return connect(t, revision, transport());
  }
}

async function callback(t: TestContext): Promise<string> {
  return `${await listen(t, createServer((_, response) => response.end("Signed in.")))}/callback`;
}

async function urlInPackage(capability: Installation, endpoint: URL): Promise<URL> {
  const out = join(capability.folder, "package");
  await capability.run("package", "--url", endpoint.href, "--out", out);
  const manifest = JSON.parse(readFileSync(join(out, "mcp.json"), "utf8")) as { mcpServers: Record<string, { url: string }> };
  return new URL(Object.values(manifest.mcpServers)[0].url);
}

for (const revision of REVISIONS) {
  test(`${revision}: a client that knows only the package's URL signs in and executes`, async (t) => {
    const capability = await new Installation(t).withSample();
    const { issuer } = await startProvider(t);
    const url = await urlInPackage(capability, await capability.serve("--issuer", issuer));

    const ada = await new Agent(await callback(t)).signIn(t, revision, url, "ada");
    const [top] = await search(ada, "translate some text");
    assert.partialDeepStrictEqual(await execute(ada, top.name), { name: "translate-text", status: "ready" });

    const byToken = await connect(t, revision, withToken(url, await capability.token("ada")));
    assert.deepEqual((await search(byToken, "translate some text"))[0], top);

    await capability.run("member", "remove", "ada");
    await assert.rejects(search(ada, "translate some text"));
  });
}

test("a client that was registered by hand signs in at an organization's own endpoint", async (t) => {
  const capability = await new Installation(t, { CAPABILITY_ORG: "acme" }).withSample();
  const redirect = await callback(t);
  const clients = [{ client_id: "agents", redirect_uris: [redirect], token_endpoint_auth_method: "none" as const }];
  const provider = await startProvider(t, { clients });
  provider.on("registration_create.success", () => assert.fail("the client registered itself"));
  const url = new URL("/orgs/acme/mcp", await capability.serve("--issuer", provider.issuer));

  const agent = new Agent(redirect, "agents");
  const ada = await agent.signIn(t, "2026-07-28", url, "ada");
  assert.equal((await search(ada, "translate some text"))[0].title, "translate-text");

  const headers = { Authorization: `Bearer ${agent.tokens()?.access_token}` };
  assert.equal((await fetch(new URL("/orgs/globex/mcp", url), { method: "POST", headers })).status, 401);
});
