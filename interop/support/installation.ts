// The capability binary with a database of its own.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { promisify } from "node:util";

export const BINARY = process.env.CAPABILITY_BIN ?? "capability";
export const EXAMPLES = join(dirname(BINARY), "examples");
export const MARKETPLACE = join(import.meta.dirname, "../../examples/marketplace");

export interface Server {
  url: URL;
  /** The admin's token, on the first run. */
  token: string | null;
  process: ChildProcess;
  exited: Promise<unknown[]>;
}

/** Its folder and servers go when the test ends. */
export class Installation {
  readonly folder = mkdtempSync(join(tmpdir(), "capability-"));
  readonly env: Record<string, string>;
  readonly #stops: (() => Promise<unknown>)[] = [];

  constructor(test: TestContext, env: Record<string, string> = {}) {
    this.env = { CAPABILITY_DB: join(this.folder, "capability.db"), ...env };
    test.after(async () => {
      await Promise.all(this.#stops.map((stop) => stop()));
      rmSync(this.folder, { recursive: true });
    });
  }

  /** Runs a command, and returns the JSON that it prints. */
  async run<T = unknown>(...args: string[]): Promise<T> {
    const { stdout } = await promisify(execFile)(BINARY, [...args, "--json"], { env: this.env, maxBuffer: 64 << 20 });
    return JSON.parse(stdout) as T;
  }

  async token(member: string): Promise<string> {
    return (await this.run<{ token: string }>("token", "create", member)).token;
  }

  /** Imports the sample marketplace for ada's team. Bob is a member who is granted nothing. */
  async withSample(): Promise<this> {
    await this.run("import", MARKETPLACE, "--marketplace", "sample");
    await this.run("member", "add", "ada", "--email", "ada@example.com");
    await this.run("member", "add", "bob", "--email", "bob@example.com");
    await this.run("team", "add", "writers", "ada");
    await this.run("grant", "team:writers", "marketplace:sample");
    return this;
  }

  /** Starts `serve` on a free loopback port, and returns its endpoint. */
  async serve(...args: string[]): Promise<URL> {
    return (await this.start(...args)).url;
  }

  /** The same, for tests of the process itself. */
  async start(...args: string[]): Promise<Server> {
    const server = spawn(BINARY, ["serve", "--listen", "127.0.0.1:0", "--json", ...args], {
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    const exited = once(server, "exit");
    this.#stops.push(() => (server.kill(), exited));
    for await (const line of createInterface(server.stdout)) {
      const { address, token } = JSON.parse(line) as { address: string; token: string | null };
      return { url: new URL(`http://${address}/mcp`), token, process: server, exited };
    }
    throw new Error("serve ended before it listened");
  }
}
