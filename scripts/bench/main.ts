// Rewrites the tables of docs/performance.md; arguments choose among them. Start it with `npm run bench`.
import { createReadStream, createWriteStream, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, networkInterfaces, totalmem } from 'node:os';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { root } from '../build/bundle.ts';
import { bridgeRows } from './bridge.ts';
import { safetyRows } from './safety.ts';
import { scaleRows } from './scale.ts';
import { defaultPathRows, editRows } from './speed.ts';
import { startRows } from './starts.ts';
import { addMcp, binary, installMcp, mcprig } from './tools.ts';

const page = join(root, 'docs', 'performance.md');
const tables: Record<string, () => Promise<string[][]>> = {
  edits: editRows,
  'default-path': defaultPathRows,
  bridge: bridgeRows,
  scale: scaleRows,
  safety: () => safetyRows([mcprig, addMcp, installMcp]),
};

// That table runs no peer and no client, and its runners need their registries.
const isStarts = process.argv.slice(2).join() === 'starts';
if (!isStarts && Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
  throw new Error('The peers and clients run only in a network namespace of their own. Run: npm run bench');
}
// Streamed, as an installer writes it. Linux caches the build's one large write in huge pages, which a run then
// maps whole: that would flatter its time, and add some 20 MiB to its memory.
mkdirSync(dirname(binary), { recursive: true });
await pipeline(createReadStream(join(root, 'dist', 'mcprig')), createWriteStream(binary, { mode: 0o755, flush: true }));

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(tables)) {
  const rowsOf = isStarts ? startRows : tables[name];
  if (!rowsOf) throw new Error(`There is no table ${name}. Use one of: ${Object.keys(tables).join(', ')}`);
  console.error(`Measuring: ${name}`);
  const caption = conditions(name);
  const section = `${markdown(await rowsOf())}\n\n${caption}`;
  console.log(`${section}\n`);
  // A trial at other sizes is no figure to publish.
  if (name === 'scale' && process.env.SCALE) continue;
  const between = new RegExp(`(?<=<!-- bench:${name} -->\n).*?(?=<!-- /bench -->)`, 's');
  writeFileSync(
    page,
    readFileSync(page, 'utf8').replace(between, () => `\n${section}\n\n`),
  );
}

function conditions(table: string): string {
  const { devDependencies } = JSON.parse(readFileSync(join(import.meta.dirname, 'peers', 'package.json'), 'utf8'));
  const installers = ['add-mcp', 'install-mcp'];
  const peers = { edits: installers, safety: installers, bridge: ['mcp-remote'] }[table] ?? [];
  const software = [`Node ${process.versions.node}`, ...peers.map((name) => `${name} ${devDependencies[name]}`)].join(
    ', ',
  );
  const hardware = `${cpus().length} cores of ${cpus()[0]?.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `From \`npm run ${table === 'starts' ? 'bench:starts' : `bench -- ${table}`}\` with ${software},\non Linux with ${hardware}, at a load of ${loadavg()[0]?.toFixed(1)}.`;
}

function markdown(rows: string[][]): string {
  const [head = [], ...body] = rows;
  const widths = head.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return [head, widths.map((width) => '-'.repeat(width)), ...body]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}
