import { expect, test } from 'vitest';
import { packageRegistry, withNpm } from '../registry/npm.ts';
import { mark, NAMESPACE, publish, record, url, useRegistry } from './server.ts';

// As in the public registry, most names start with io.github, and so match "github".
useRegistry([
  ...Array.from({ length: 700 }, (_, at) => record(`io.github.a${at}/tool`, '1.0.0')),
  record('ai.example/github-issues-helper', '1.0.0'),
  record('io.github.github/github-mcp-server', '1.0.0', 'Repositories and issues'),
  record('io.github.zed/slack', '1.0.0', 'Team chat'),
]);

async function user() {
  const box = withNpm();
  box.env.MCPRIG_REGISTRY_URL = url;
  const packages = await packageRegistry(box, { '1.0.0': 9, '1.9.5': 9, '1.10.0': 9, '2.0.0-rc.1': 9 });
  box.write('.npmrc', `update-notifier=false\nregistry=${packages}\n`);
  const running = async () => (await box.launch(box.json('.cursor/mcp.json').mcpServers.a)).env.VERSION;
  return { ...box, running };
}

test.each([
  ['github', 'io.github.github/github-mcp-server'],
  ['slack server', 'io.github.zed/slack'],
  ['nothing-like-it', undefined],
])('search %s puts the obvious server first', async (text, name) => {
  expect((await (await user()).expect(0, `search ${text} --json`)).json.servers[0]?.name).toBe(name);
});

test('add installs the latest version, and update follows it, but not to a pre-release', async () => {
  const [box, name] = [await user(), `${NAMESPACE}/moving`];
  await box.expect(1, `add ${name} --yes`);
  await publish(name, '1.9.5');
  await box.expect(0, `add ${name} --name a --yes`);
  expect(await box.running()).toBe('1.9.5');
  for (const version of ['1.10.0', '2.0.0-rc.1']) await publish(name, version);
  expect((await box.expect(3, 'update --check --json')).json.updates).toMatchObject([
    { current: '1.9.5', latest: '1.10.0' },
  ]);
  for (const command of ['update --yes', 'update --check', 'setup --check']) await box.expect(0, command);
  expect(await box.running()).toBe('1.10.0');
});

test('a deprecated version warns, and the user of a deleted one is told and offered another', async () => {
  const [box, name] = [await user(), `${NAMESPACE}/withdrawn`];
  for (const version of ['1.0.0', '1.9.5']) await publish(name, version);
  await mark(name, '1.9.5', 'deprecated', 'Use the new one');
  expect((await box.expect(0, `add ${name} --name a --yes`)).output).toContain('Use the new one');

  await mark(name, '1.9.5', 'deleted', 'It was compromised');
  const { json } = await box.expect(3, 'update --check --json');
  expect(json).toMatchObject({
    updates: [{ latest: '1.0.0' }],
    notes: [{ code: 'withdrawn', text: expect.stringContaining('It was compromised') }],
  });
  expect((await box.run(`add ${name}@1.9.5 --yes`)).stderr).toContain('deleted');
  await box.expect(0, 'update --yes');
  expect(await box.running()).toBe('1.0.0');

  await mark(name, '1.0.0', 'deleted', 'So was this');
  expect((await box.expect(3, 'update --yes')).output).toContain('No other version is available');
});
