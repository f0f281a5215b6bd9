// A real OpenID provider with dynamic registration, PKCE and JWT access tokens for any resource.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import type { TestContext } from "node:test";
import Provider, { type Configuration } from "oidc-provider";
import { listen } from "./listen.ts";

const SCOPES = ["mcp:read", "mcp:write"];

/** Any login works with any password, and has the verified address `<login>@example.com`. */
export async function startProvider(test: TestContext, more: Configuration = {}): Promise<Provider> {
  const server = createServer();
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const provider = new Provider(await listen(test, server), {
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    scopes: ["openid", "offline_access", ...SCOPES],
    pkce: { required: () => true },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, RefreshToken: 600, Session: 600 },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: (_, token) =>
      "accountId" in token ? { email: `${token.accountId}@example.com`, email_verified: true } : {},
    features: {
      registration: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_, audience) => ({ audience, scope: SCOPES.join(" "), accessTokenFormat: "jwt" }),
      },
    },
    ...more,
  });
  server.on("request", provider.callback());
  return provider;
}
