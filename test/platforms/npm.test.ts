// These build in a fresh clone, so they need the registry or npm's cache.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { version } from '../../package.json';
import { expectSetUp, npmMachine } from '../distribute/npm.ts';
import { root } from '../support/sandbox.ts';

/** A machine with a repository of the checkout's present files in ~/source. */
function withSource() {
  const setting = (key) => execFileSync('npm', ['config', 'get', key], { encoding: 'utf8' }).trim();
  const network = Object.entries(process.env).filter(([name]) => /^(NODE_EXTRA_CA_CERTS|\w+_proxy)$/i.test(name));
  const box = npmMachine({
    ...Object.fromEntries(network),
    npm_config_registry: setting('registry'),
    npm_config_cache: setting('cache'),
    npm_config_prefer_offline: 'true',
  });
  // For the tools that git and install.sh call.
  box.env.PATH += ':/usr/bin:/bin';
  const files = execFileSync('git', ['ls-files', '-z', '-co', '--exclude-standard'], { cwd: root, encoding: 'utf8' });
  for (const file of files.split('\0').filter((file) => file && fs.existsSync(path.join(root, file)))) {
    fs.cpSync(path.join(root, file), box.at(`source/${file}`));
  }
  box.repo('source');
  box.git('source', 'add', '.');
  box.git('source', 'commit', '-qm', 'Source');
  return box;
}

test.each([
  ['globally from a git URL', 'npm install -g "git+file://$HOME/source"', 'mcprig'],
  ['into a project from a git URL', 'npm init -y && npm install "git+file://$HOME/source"', 'node_modules/.bin/mcprig'],
  ['from the tarball of a fresh clone', 'npm install -g "./source/$(cd source && npm pack -s)"', 'mcprig'],
])('installed %s, it runs setup with the source gone', { timeout: 600_000 }, async (_, install, command) => {
  const box = withSource();
  const installed = await box.sh(install);
  expect(installed.code, installed.output).toBe(0);
  fs.rmSync(box.at('source'), { recursive: true });
  await expectSetUp(box, command);
});

test('in a fresh clone, npm run install:local builds and installs the binary', { timeout: 600_000 }, async () => {
  const box = withSource();
  const installed = await box.sh('cd source && npm run install:local');
  expect(installed.code, installed.output).toBe(0);
  fs.rmSync(box.at('source'), { recursive: true });
  expect((await box.sh('.local/bin/mcprig --version')).stdout).toBe(`${version}\n`);
});
