// Per-member OAuth to an upstream server, against a real authorization server: through the example
// host's connect page in a browser, and through `connection login`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import type { Page } from "playwright-core";
import { approve, launch, signIn } from "./support/browser.ts";
import { connect, execute, search, withToken } from "./support/client.ts";
import { startGuarded } from "./support/guarded.ts";
import { BINARY, EXAMPLES, Installation } from "./support/installation.ts";
import { startPeer } from "./support/peer.ts";
import { startProvider } from "./support/provider.ts";

async function setUp(t: TestContext) {
  const provider = await startProvider(t, { rotateRefreshToken: true });
  const upstream = await startGuarded(t, provider.issuer);
  const installation = new Installation(t, { CAPABILITY_SECRET_KEY: randomBytes(32).toString("hex") });
  const options = ["--auth", "oauth", "--per-member"];
  const { id } = await installation.run<{ id: string }>("connection", "add", "accounts", upstream.url, ...options);
  await installation.run("grant", "org", "connection:accounts");
  for (const member of ["ada", "bob"]) await installation.run("member", "add", member);
  return { provider, upstream, installation, whoami: `mcp:${id}:whoami` };
}

test("two members connect their own accounts through the connect page", async (t) => {
  const { provider, upstream, installation, whoami } = await setUp(t);
  const example = join(EXAMPLES, "connect_page");
  const host = await startPeer(t, [example], { ...installation.env, PORT: "0", ALLOW_PRIVATE: "1" });
  const browser = await launch();
  t.after(() => browser.close());

  /** The member's agent is refused, and the member follows the link that it is given. */
  async function arrive(member: string) {
    const token = await installation.token(member);
    const agent = await connect(t, "2026-07-28", withToken(new URL("/mcp", host), token));
    const refusal = await execute(agent, whoami);
    assert.equal(refusal.error, "needs_connection");
    const page = await browser.newPage();
    page.setDefaultTimeout(90_000);
    await page.goto((refusal.action as { url: string }).url);
    await page.getByLabel("Your token").fill(token);
    await page.getByRole("button", { name: "Log in" }).click();
    await page.getByText("needs_connection").waitFor();
    return { agent, page };
  }
  const begin = (page: Page) => page.getByRole("button", { name: "Connect" }).click();
  const [ada, bob] = [await arrive("ada"), await arrive("bob")];

  await t.test("a sign-in that Ada began and Bob finishes is refused", async () => {
    const asked = ada.page.waitForRequest((request) => request.url().startsWith(`${provider.issuer}/auth?`));
    await begin(ada.page);
    await bob.page.goto((await asked).url());
    await approve(bob.page, "bob");
    assert.match(await bob.page.getByRole("alert").innerText(), /begun by someone else/);
    for (const { agent } of [ada, bob]) assert.equal((await execute(agent, whoami)).error, "needs_connection");
    await bob.page.context().clearCookies({ name: /^_/ });
  });

  await t.test("each then holds a token of their own", async () => {
    for (const [member, { agent, page }] of Object.entries({ ada, bob })) {
      await page.goto(host.href);
      await begin(page);
      await approve(page, member);
      await page.getByText("connection_available").waitFor();
      assert.equal((await execute(agent, whoami)).subject, member);
      assert.equal((await search(agent, "whose account"))[0]?.name, whoami);
    }
    assert.notEqual((await execute(ada.agent, whoami)).token, (await execute(bob.agent, whoami)).token);
  });

  await t.test("tokens are refreshed, and a revoked grant asks to reconnect", async () => {
    const grants: string[] = [];
    provider.on("grant.success", (context) => grants.push(context.oidc.entities.Grant?.jti ?? ""));
    const refuseCurrent = async () => upstream.refused.add((await execute(ada.agent, whoami)).token as string);
    for (const round of [1, 2]) {
      await refuseCurrent();
      const answers = await Promise.all([1, 2, 3].map(() => execute(ada.agent, whoami)));
      assert.deepEqual(answers.map(({ subject }) => subject), ["ada", "ada", "ada"]);
      assert.equal(grants.length, round);
    }
    await refuseCurrent();
    await (await provider.Grant.find(grants[0]))?.destroy();
    assert.equal(((await execute(ada.agent, whoami)).action as { type: string }).type, "reconnect");
    assert.equal((await execute(bob.agent, whoami)).subject, "bob");
  });
});

test("connection login signs a member in from a terminal", async (t) => {
  const { installation, whoami } = await setUp(t);
  const args = ["connection", "login", "accounts", "--as", "ada", "--allow-private", "--json"];
  const login = spawn(BINARY, args, { env: installation.env, stdio: ["ignore", "pipe", "pipe"] });
  t.after(() => login.kill());
  const [exited, printed] = [once(login, "exit"), json(login.stdout)];
  for await (const line of createInterface(login.stderr)) {
    if (line.startsWith("http://127.0.0.1:")) await signIn(new URL(line), "ada");
  }
  assert.deepEqual(await exited, [0, null]);
  assert.equal(((await printed) as { status: string }).status, "connection_available");
  const run = ["execute", whoami, "--as", "ada", "--allow-private"];
  const result = await installation.run<{ structuredContent: { subject: string } }>(...run);
  assert.equal(result.structuredContent.subject, "ada");
});
