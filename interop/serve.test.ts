// `capability serve` as a process: its first run, operational routes, limits and shutdown.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect as dial } from "node:net";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { connect, execute, search, withToken } from "./support/client.ts";
import { Installation, MARKETPLACE } from "./support/installation.ts";
import { listen } from "./support/listen.ts";

const PING = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });

/** A request whose body is still to be sent. */
function begin(url: URL, token: string | null, more: Record<string, string> = {}) {
  const headers = { Authorization: `Bearer ${token}`, Accept: "application/json, text/event-stream", "Content-Type": "application/json" };
  return request(url, { method: "POST", agent: false, headers: { ...headers, ...more } });
}

async function status(sent: ReturnType<typeof request>): Promise<number> {
  const [response] = await once(sent, "response");
  await text(response);
  return response.statusCode;
}

test("the first run imports its source and shows an admin's token, once", async (t) => {
  const capability = new Installation(t);
  await assert.rejects(capability.run("serve", "--listen", "127.0.0.1:0", join(capability.folder, "missing")));
  assert.ok(!existsSync(capability.env.CAPABILITY_DB));

  const { url, token } = await capability.start(MARKETPLACE);
  const admin = await connect(t, "2026-07-28", withToken(url, token ?? ""));
  assert.equal((await search(admin, "translate some text"))[0].title, "translate-text");
  assert.equal((await capability.start(MARKETPLACE)).token, null);

  const [{ id }] = await capability.run<{ id: string }[]>("token", "list");
  await capability.run("token", "revoke", id);
  assert.equal(await status(begin(url, token).end(PING)), 401);
});

test("calls reach the audit log and the metrics, without their text", async (t) => {
  const capability = await new Installation(t).withSample();
  const log = join(capability.folder, "audit.jsonl");
  const url = await capability.serve("--audit-log", log);
  const ada = await connect(t, "2026-07-28", withToken(url, await capability.token("ada")));
  const [top] = await search(ada, "translate confidential text");
  await execute(ada, top.name, { arguments: "confidential" });
  await execute(ada, "plugin:made:up");
  await execute(ada, "confidential");

  const lines = readFileSync(log, "utf8");
  assert.doesNotMatch(lines, /confidential/);
  assert.partialDeepStrictEqual(lines.trim().split("\n").map((line) => JSON.parse(line)), [
    { org: "default", caller: "ada", operation: "search", outcome: "ok" },
    { caller: "ada", operation: "execute", names: [top.name], version: 1, outcome: "ok" },
    { caller: "ada", names: ["plugin:made:up"], outcome: "unknown_capability" },
    { caller: "ada", names: [], outcome: "unknown_capability" },
  ]);
  const metrics = await (await fetch(new URL("/metrics", url))).text();
  assert.match(metrics, /^capability_calls_total{operation="search",outcome="ok"} 1$/m);
  assert.match(metrics, /^capability_http_request_seconds_bucket{/m);
});

test("a database that fails makes the server unready and calls fail, until it is back", async (t) => {
  const capability = await new Installation(t).withSample();
  const url = await capability.serve();
  const ada = await connect(t, "2026-07-28", withToken(url, await capability.token("ada")));
  const [top] = await search(ada, "translate some text");
  const state = async () => [
    (await fetch(new URL("/healthz", url))).status,
    (await fetch(new URL("/readyz", url))).status,
    (await execute(ada, top.name)).error,
  ];

  const database = new DatabaseSync(capability.env.CAPABILITY_DB);
  const tables = database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'").all();
  for (const { name } of tables) database.exec(`ALTER TABLE ${name} RENAME TO away_${name}`);
  assert.deepEqual(await state(), [200, 503, "store_unavailable"]);
  for (const { name } of tables) database.exec(`ALTER TABLE away_${name} RENAME TO ${name}`);
  database.close();
  assert.deepEqual(await state(), [200, 200, undefined]);
});

test("each limit has its flag", async (t) => {
  const limits = ["--max-body-bytes=100", "--max-requests-per-minute=2", "--request-timeout=2", "--idle-timeout=2"];
  const { url, token } = await new Installation(t).start(...limits);
  const idle = dial(Number(url.port), url.hostname);
  idle.write("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n");

  assert.equal(await status(begin(url, token).end(PING.padEnd(101))), 413);
  const stalled = begin(url, token);
  stalled.write("{");
  assert.equal(await status(stalled), 504);
  assert.equal(await status(begin(url, token).end(PING)), 429);
  assert.match(await text(idle), /^HTTP\/1.1 200/, "the server hangs up after the answer");
});

test("behind a proxy, the public name is accepted and is the resource", async (t) => {
  const args = ["--public-url", "https://mcp.example/tools", "--issuer", await listen(t, createServer())];
  const { url, token } = await new Installation(t).start(...args);
  assert.equal(await status(begin(url, token, { Host: "mcp.example", Origin: "https://mcp.example" }).end(PING)), 200);
  assert.equal(await status(begin(url, token, { Host: "other.example" }).end(PING)), 403);
  const metadata = await fetch(new URL("/.well-known/oauth-protected-resource/tools/mcp", url));
  assert.partialDeepStrictEqual(await metadata.json(), { resource: "https://mcp.example/tools/mcp" });
});

test("SIGTERM closes idle connections and lets a running request finish", async (t) => {
  const server = await new Installation(t).start();
  const idle = dial(Number(server.url.port), server.url.hostname);
  idle.write("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n");
  await once(idle, "data");
  const running = begin(server.url, server.token, { Expect: "100-continue" });
  await once(running, "continue");

  server.process.kill("SIGTERM");
  await once(idle, "close");
  assert.equal(await status(running.end(PING)), 200);
  assert.deepEqual(await server.exited, [0, null]);
});
