// From a tarball of the built bundle, on the system's Node. test/platforms covers `prepare` and git URLs.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { expectSetUp, tarball, withTarball } from './npm.ts';

test.each([
  ['globally', `npm install -g ${tarball} && mcprig`],
  ['into a project', `npm init -y && npm install ${tarball} && node_modules/.bin/mcprig`],
])('installed %s, it runs setup', async (_, command) => {
  await expectSetUp(await withTarball(), command);
});

test("run through npx, its entries outlive npm's cache", async () => {
  const box = await withTarball();
  const entry = await expectSetUp(box, `npx --yes --package ${tarball} mcprig`);
  expect(JSON.stringify(entry)).not.toMatch(/_npx|\.npm/);
  fs.rmSync(box.at('.npm'), { recursive: true });
  const checked = await box.run('doctor --probe-mcp');
  expect(checked.code, checked.output).toBe(0);
});

test('on Node, pack needs --from', async () => {
  const box = await withTarball();
  box.write('mcprig.json', { mcpServers: { notes: { command: 'notes' } } });
  const result = await box.sh(
    `npx -y -p ${tarball} mcprig pack mcprig.json --base-url https://notes.example --out out`,
  );
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('--from') });
});
