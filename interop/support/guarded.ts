// An MCP server of the official SDK that takes only the provider's access tokens.

import { createServer } from "node:http";
import type { TestContext } from "node:test";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createRemoteJWKSet, jwtVerify } from "jose";
import { listen } from "./listen.ts";

export interface Guarded {
  url: string;
  /** Tokens that it no longer takes. */
  refused: Set<string>;
}

/** Its one tool, `whoami`, returns the token's subject and id. */
export async function startGuarded(test: TestContext, issuer: string): Promise<Guarded> {
  const http = createServer();
  const origin = await listen(test, http);
  const guarded = { url: `${origin}/mcp`, refused: new Set<string>() };
  const metadata = "/.well-known/oauth-protected-resource/mcp";
  const keys = createRemoteJWKSet(new URL("/jwks", issuer));

  http.on("request", async (request, response) => {
    if (request.url === metadata) {
      const resource = { resource: guarded.url, authorization_servers: [issuer], scopes_supported: ["mcp:read"] };
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(resource));
    }
    const token = request.headers.authorization?.replace("Bearer ", "") ?? "";
    const verified = await jwtVerify(token, keys, { issuer, audience: guarded.url }).catch(() => undefined);
    const { sub, jti } = verified?.payload ?? {};
    if (!jti || guarded.refused.has(jti)) {
      return response.writeHead(401, { "www-authenticate": `Bearer resource_metadata="${origin}${metadata}"` }).end();
    }
    const server = new McpServer({ name: "guarded", version: "1" });
    server.registerTool("whoami", { description: "Says whose account this is" }, () => ({
      content: [],
      structuredContent: { subject: sub, token: jti },
    }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    return transport.handleRequest(request, response);
  });
  return guarded;
}
