// Lists what the secret scanner flags in public data, which should hold no secret.
// Usage: npm run bench:scanner -- REGISTRY.json [FOLDER...]

import fs from 'node:fs';
import path from 'node:path';
import { encodeContent } from '../../src/formats/content.ts';
import type { Json } from '../../src/formats/value.ts';
import { findFileWithSecret } from '../../src/secrets/files.ts';
import { interpret } from '../../src/sources/interpret.ts';
import { readRecord } from '../../src/sources/registry/record.ts';
import { listWays } from '../../src/sources/registry/ways.ts';

const [registry, ...folders] = process.argv.slice(2);
if (!registry) throw new Error('Name a file in the registry API\'s list shape: {"servers": [...]}');

const { servers } = JSON.parse(fs.readFileSync(registry, 'utf8')) as { servers: Json[] };
const values = new Set<string>();
const flagged = new Set<string>();
for (const record of servers.map(readRecord)) {
  if (typeof record === 'string') continue;
  for (const { server, inputs } of listWays(record, 'server').filter(({ refusal }) => !refusal)) {
    // With their defaults in place, the values are what a user who accepts them would have.
    const filled = JSON.parse(JSON.stringify(server), (_, text) =>
      typeof text === 'string'
        ? text.replaceAll(/\$\{input:(\w+)\}/g, (whole, name) => inputs[name]?.default ?? whole)
        : text,
    ) as typeof server;
    const { args = [], url, env, headers } = filled;
    for (const text of [...args, url ?? [], ...Object.values({ ...env, ...headers })].flat())
      if (!/^\$\{input:\w+\}$/.test(text)) values.add(`${record.name} ${text}`);
    for (const { name, value } of interpret({ inputs, mcpServers: { server: filled } }, { style: 'manifest' }).literals)
      flagged.add(`${record.name}: ${name}=${value}`);
  }
}
console.log(
  [...flagged, `${servers.length} records, ${values.size} distinct values, ${flagged.size} flagged`].join('\n'),
);

for (const folder of folders) {
  const files = fs.readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const found = files.flatMap(({ parentPath, name }) => {
    const file = path.join(parentPath, name);
    const leak = findFileWithSecret({ [name]: encodeContent(fs.readFileSync(file)) });
    return leak ? [`${file}:${leak.line ?? ''}`] : [];
  });
  console.log([...found, `${folder}: ${files.length} files, ${found.length} flagged`].join('\n'));
}
