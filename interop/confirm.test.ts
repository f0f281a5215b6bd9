// Confirming and declining a destructive call through the official TypeScript clients.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { type TestContext, test } from "node:test";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { REVISIONS, connect, execute, withToken } from "./support/client.ts";
import { EXAMPLES } from "./support/installation.ts";

const SERVER = join(EXAMPLES, "confirm_server");
const REFUND = "host:shop:refund";

type Action = "accept" | "decline" | "cancel";

/** Gives the answer that is set, and keeps the questions. */
class User {
  action: Action = "decline";
  questions: string[] = [];

  answer(question: string): { action: Action } {
    this.questions.push(question);
    return { action: this.action };
  }
}

async function serve(t: TestContext): Promise<[URL, string]> {
  const server = spawn(SERVER, ["127.0.0.1:0"], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => server.kill("SIGINT"));
  const [line] = await once(createInterface(server.stdout), "line");
  const [url, token] = line.split(" ");
  return [new URL(url), token];
}

/** Every call asks once, whatever was confirmed before, and only those that are accepted add up. */
async function checkEachCallAsks(user: User, refund: (cents: number) => Promise<unknown>): Promise<void> {
  const steps: [Action, number, object][] = [
    ["accept", 5, { totalRefunded: 5 }],
    ["decline", 5, { error: "policy_blocked" }],
    ["cancel", 700, { error: "policy_blocked" }],
    ["accept", 10, { totalRefunded: 15 }],
  ];
  for (const [action, cents, expected] of steps) {
    user.action = action;
    assert.partialDeepStrictEqual(await refund(cents), expected);
    assert.deepEqual(user.questions.splice(0), [`Run ${REFUND} with {"body":{"cents":${cents}}}?`]);
  }
}

for (const revision of REVISIONS) {
  for (const kind of ["http", "stdio"]) {
    const transport = async (t: TestContext) =>
      kind === "http" ? withToken(...(await serve(t))) : new StdioClientTransport({ command: SERVER, args: ["stdio"] });

    test(`${revision} over ${kind}: the user confirms or declines each call`, async (t) => {
      const user = new User();
      const client = await connect(t, revision, await transport(t), (question) => user.answer(question));
      await checkEachCallAsks(user, (cents) => execute(client, REFUND, { cents }));
    });

    test(`${revision} over ${kind}: a client without elicitation gets the action`, async (t) => {
      const client = await connect(t, revision, await transport(t));
      const expected = { error: "confirmation_required", action: { type: "confirm" } };
      assert.partialDeepStrictEqual(await execute(client, REFUND, { cents: 5 }), expected);
      assert.partialDeepStrictEqual(await execute(client, REFUND, { cents: 5 }), expected);
    });
  }
}

test("the 1.x SDK confirms or declines each call", async (t) => {
  const [url, token] = await serve(t);
  const user = new User();
  const client = new ClientV1({ name: "interop", version: "1" }, { capabilities: { elicitation: {} } });
  client.setRequestHandler(ElicitRequestSchema, (request) => user.answer(request.params.message));
  t.after(() => client.close());
  await client.connect(new TransportV1(url, { requestInit: { headers: { Authorization: `Bearer ${token}` } } }));

  await checkEachCallAsks(user, async (cents) => {
    const result = await client.callTool({ name: "execute_capability", arguments: { name: REFUND, body: { cents } } });
    return result.structuredContent;
  });
});
