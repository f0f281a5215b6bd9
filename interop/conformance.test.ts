// The official conformance suite. It fails on a new failure, and on a listed one that passes.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { Installation } from "./support/installation.ts";
import { listen } from "./support/listen.ts";

/** The suite sends no credentials, so this adds the token and changes nothing else. */
function addToken(endpoint: URL, token: string) {
  return createServer((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${token}`];
    const forwarded = request(endpoint, { method: incoming.method, headers }, (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.rawHeaders));
    });
    incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
  });
}

test("the server passes every scenario that is not listed as an expected failure", async (t) => {
  const capability = await new Installation(t).withSample();
  const origin = await listen(t, addToken(await capability.serve(), await capability.token("ada")));
  const baseline = join(import.meta.dirname, "expected-failures.yml");
  const suite = spawn(
    join(import.meta.dirname, "node_modules/.bin/conformance"),
    ["server", "--url", `${origin}/mcp`, "--suite", "all", "--expected-failures", baseline],
    { cwd: capability.folder, stdio: ["ignore", "pipe", "inherit"] },
  );
  const [report, [status]] = await Promise.all([text(suite.stdout), once(suite, "exit")]);
  assert.equal(status, 0, report);
  t.diagnostic(report.match(/^Total: .*/m)?.[0] ?? report);
});
