import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { machine } from '../../support/machine.ts';
import { binary, root } from '../../support/sandbox.ts';

const suite = path.join(import.meta.dirname, 'node_modules/@modelcontextprotocol/conformance/dist/index.js');
const listing = execFileSync(process.execPath, [suite, 'list', '--client'], { encoding: 'utf8' });
const scenarios = [...listing.matchAll(/^ {2}- (\S+)/gm)].map(([, name]) => name);
const page = fs.readFileSync(path.join(root, 'docs/remote.md'), 'utf8');

test('the docs count all the scenarios', () => {
  expect(page).toContain(`of the ${scenarios.length} client scenarios`);
});

test.each(scenarios)('%s passes, unless the docs list it as failing', async (name) => {
  const box = machine();
  // On PATH, it makes no copy of itself.
  box.link(binary, `${box.bin}/mcprig`);
  const command = [process.execPath, path.join(import.meta.dirname, 'client.ts'), binary].join(' ');
  const args = [suite, 'client', '--command', command, '--scenario', name];
  const { code, output } = await box.start(process.execPath, args).done;
  expect(code === 0, output).toBe(!page.split('These fail:')[1].includes(`\`${name}\``));
});
