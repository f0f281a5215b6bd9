// Servers in processes of their own.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";

/** Runs a server with only this environment until the test ends. It prints its URL first. */
export async function startPeer(
  test: TestContext,
  [command, ...args]: string[],
  env: Record<string, string> = {},
): Promise<URL> {
  const server = spawn(command, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(server, "exit");
  test.after(() => (server.kill("SIGKILL"), exited));
  for await (const line of createInterface(server.stdout)) {
    assert.equal(new URL(line).hostname, "127.0.0.1");
    return new URL(line);
  }
  throw new Error(`${command} ended before it listened`);
}
