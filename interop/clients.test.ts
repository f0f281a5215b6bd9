// The main job through the official TypeScript clients.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { REVISIONS, connect, execute, search, withToken } from "./support/client.ts";
import { BINARY, Installation, MARKETPLACE } from "./support/installation.ts";

const SKILL = readFileSync(join(MARKETPLACE, "plugins/language-tools/skills/translate-text/SKILL.md"), "utf8");
const TOOLS = ["search_capabilities", "execute_capability"];

for (const revision of REVISIONS) {
  for (const transport of ["http", "stdio"]) {
    test(`${revision} over ${transport}: a member has a skill until it is revoked`, async (t) => {
      const capability = await new Installation(t).withSample();
      const url = transport === "http" ? await capability.serve() : undefined;
      const as = async (member: string) => {
        const stdio = { command: BINARY, args: ["serve", "--stdio", "--as", member], env: capability.env };
        return connect(t, revision, url ? withToken(url, await capability.token(member)) : new StdioClientTransport(stdio));
      };
      const [ada, bob] = [await as("ada"), await as("bob")];
      assert.deepEqual((await ada.listTools()).tools.map((tool) => tool.name), TOOLS);

      const [top] = await search(ada, "translate some text");
      assert.equal((await execute(ada, top.name)).content, SKILL);
      assert.deepEqual(await search(bob, "translate some text"), []);
      assert.equal((await execute(bob, top.name)).error, "unknown_capability");

      await capability.run("revoke", "team:writers", "marketplace:sample");
      assert.deepEqual(await search(ada, "translate some text"), []);
    });
  }
}

test("the 1.x SDK accepts results and failures under the output schema", async (t) => {
  const capability = await new Installation(t).withSample();
  const headers = { Authorization: `Bearer ${await capability.token("ada")}` };
  const client = new ClientV1({ name: "interop", version: "1" });
  t.after(() => client.close());
  await client.connect(new TransportV1(await capability.serve(), { requestInit: { headers } }));
  await client.listTools();

  const call = (query: string) => client.callTool({ name: TOOLS[0], arguments: { query } });
  assert.equal((await call("translate")).isError, false);
  assert.equal((await call("*")).isError, false);
  assert.partialDeepStrictEqual(await call(" "), { isError: true, structuredContent: { error: "invalid_tool_input" } });
});
