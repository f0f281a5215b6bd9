// The official TypeScript client, in either protocol revision.

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { Client, StreamableHTTPClientTransport, type ElicitResult, type Transport } from "@modelcontextprotocol/client";

export const REVISIONS = ["2026-07-28", "2025-11-25"] as const;
export type Revision = (typeof REVISIONS)[number];

export interface Match {
  name: string;
  title?: string;
  path: string;
}

export function withToken(url: URL, token: string): Transport {
  return new StreamableHTTPClientTransport(url, { requestInit: { headers: { Authorization: `Bearer ${token}` } } });
}

/** With `answer`, the client declares elicitation. */
export async function connect(
  test: TestContext,
  revision: Revision,
  transport: Transport,
  answer?: (question: string) => ElicitResult,
): Promise<Client> {
  const mode = revision === "2026-07-28" ? "auto" : "legacy";
  const capabilities = answer ? { elicitation: { form: {} } } : {};
  const client = new Client({ name: "interop", version: "1" }, { capabilities, versionNegotiation: { mode } });
  if (answer) client.setRequestHandler("elicitation/create", (request) => answer(request.params.message));
  test.after(() => client.close());
  await client.connect(transport);
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  return client;
}

export async function search(client: Client, query: string): Promise<Match[]> {
  const result = await client.callTool({ name: "search_capabilities", arguments: { query } });
  assert.equal(result.isError, false, JSON.stringify(result.structuredContent));
  return (result.structuredContent as { matches: Match[] }).matches;
}

/** The payload, or the failure. */
export async function execute(client: Client, name: string, body?: unknown): Promise<Record<string, unknown>> {
  const result = await client.callTool({ name: "execute_capability", arguments: { name, body } });
  return result.structuredContent as Record<string, unknown>;
}
