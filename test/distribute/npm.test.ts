// From a tarball of the built bundle, on the system's Node. test/platforms covers `prepare` and git URLs.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import packageJson from '../../package.json';
import { root } from '../support/sandbox.ts';
import { expectSetUp, npmMachine } from './npm.ts';

async function withTarball() {
  const box = npmMachine({ npm_config_offline: 'true' });
  // Without `prepare`, which would build again.
  box.write('source/package.json', { ...packageJson, scripts: {} });
  for (const file of packageJson.files.filter((file) => fs.existsSync(path.join(root, file)))) {
    fs.cpSync(path.join(root, file), box.at(`source/${file}`));
  }
  expect((await box.sh('npm pack ./source')).code).toBe(0);
  fs.rmSync(box.at('source'), { recursive: true });
  return box;
}

const tarball = `./mcprig-${packageJson.version}.tgz`;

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
