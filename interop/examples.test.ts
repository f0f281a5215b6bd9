// The examples that serve MCP, through the official client.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { connect, execute, search, withToken } from "./support/client.ts";
import { EXAMPLES } from "./support/installation.ts";

test("axum_server serves the endpoint beside its own route", async (t) => {
  const server = spawn(join(EXAMPLES, "axum_server"), ["127.0.0.1:0"], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => server.kill("SIGINT"));
  const [line] = await once(createInterface(server.stdout), "line");
  const [url, token] = line.split(" ");

  const ada = await connect(t, "2026-07-28", withToken(new URL(url), token));
  const [top] = await search(ada, "fix my typos");
  assert.equal((await execute(ada, top.name)).name, "proofread");
  assert.equal(await (await fetch(new URL("/", url))).text(), "My application");
});

test("existing_server adds the two tools to its own", async (t) => {
  const ada = await connect(t, "2026-07-28", new StdioClientTransport({ command: join(EXAMPLES, "existing_server") }));
  const names = (await ada.listTools()).tools.map((tool) => tool.name);
  assert.deepEqual(names, ["now", "search_capabilities", "execute_capability"]);
  assert.equal((await ada.callTool({ name: "now" })).isError, false);
  const [top] = await search(ada, "fix my typos");
  assert.equal((await execute(ada, top.name)).name, "proofread");
});
