// The main job on real repositories, with no options: import, grant, search, execute, read a file.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { connect, execute, search, withToken } from "./support/client.ts";
import { Installation } from "./support/installation.ts";

const CORPUS = join(import.meta.dirname, "../../shared/corpus");
const skip = existsSync(CORPUS) ? false : "../shared/corpus is absent";

interface Plan {
  source: string;
  marketplace: string;
  plugins: { name: string; path: string; objects: { kind: string; title: string; path: string }[] }[];
}

test("a team finds real skills and reads the files that they link to", { skip }, async (t) => {
  const capability = new Installation(t);
  await capability.run("member", "add", "ada");
  await capability.run("team", "add", "builders", "ada");
  const plans: Plan[] = [];
  for (const repository of readdirSync(CORPUS, { withFileTypes: true }).filter((entry) => entry.isDirectory())) {
    const plan = await capability.run<Plan>("import", join(CORPUS, repository.name));
    await capability.run("grant", "team:builders", `marketplace:${plan.marketplace}`);
    plans.push(plan);
  }
  const client = await connect(t, "2026-07-28", withToken(await capability.serve(), await capability.token("ada")));

  let read = 0;
  for (const { source, plugins } of plans) {
    for (const plugin of plugins) {
      for (const skill of plugin.objects.filter((object) => object.kind === "skill")) {
        const entry = join(source, plugin.path, skill.path);
        const text = readFileSync(entry, "utf8");
        const links = [...text.matchAll(/\]\(([\w-][\w./-]*\.\w+)\)/g)].map((found) => found[1] ?? "");
        const link = links.find((path) => path !== "SKILL.md" && existsSync(join(dirname(entry), path)));
        if (link === undefined) continue;

        const matches = await search(client, `${plugin.name} ${skill.title}`);
        const match = matches.find((found) => found.path === `plugin://${plugin.name}/${skill.path}`);
        assert.ok(match, `${entry} is not found`);
        assert.equal((await execute(client, match.name)).content, text);
        const file = await execute(client, match.name, { file: link });
        const served = Buffer.from(String(file.content), file.encoding === "base64" ? "base64" : "utf8");
        assert.equal(sha256(served), sha256(readFileSync(join(dirname(entry), link))), `${link} of ${entry}`);
        read += 1;
      }
    }
  }
  assert.ok(read > 0);
  t.diagnostic(`${read} skills were found and executed, and a file of each was read`);
});

function sha256(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("hex");
}
