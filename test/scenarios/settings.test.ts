import { expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';

const flag = (name, hooks) => ({ name, settings: { codex: { features: { hooks } } } });

test('settings are previewed, checked, and put back byte for byte', async () => {
  const box = machine([]);
  box.write('.codex/config.toml', "# mine\nmodel = 'a'  # why\n\n[features]\nhooks = false # off\n");
  box.write('.claude/settings.json', '{\r\n\t"env": { "A": "1" },\r\n\t"statusLine": "mine"\r\n}');
  box.write('m.json', {
    name: 'kit',
    inputs: { MODE: { default: 'fast' } },
    settings: {
      codex: { model: 'b', features: { hooks: true }, tui: { list: [1, 2] } },
      'claude-code': { env: { MODE: '${input:MODE}', DIR: '${home}/x' }, statusLine: 'ours' },
    },
  });
  const before = box.files();
  expect((await box.expect(0, 'setup m.json --dry-run')).stdout).toContain('+hooks = true # off');
  await box.expect(0, 'setup m.json --yes');
  expect(box.json('.claude/settings.json')).toEqual({
    env: { A: '1', MODE: 'fast', DIR: box.at('x') },
    statusLine: 'ours',
  });
  await box.expect(0, 'setup --check');
  expect((await box.expect(3, 'export')).stderr).toContain('Left out: the settings of "kit"');
  await box.expect(0, 'remove kit --yes');
  expect(box.files()).toEqual(before);
});

test('set-ups share a value, may not differ over it, and leave a hand edit', async () => {
  const box = machine(['.codex']);
  for (const each of [flag('a', true), flag('b', true), flag('c', false)]) box.write(`${each.name}.json`, each);
  await box.expect(0, 'setup a.json --yes');
  await box.expect(0, 'setup b.json --yes');
  expect(await box.run('setup c.json --yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('features.hooks'),
  });
  await box.expect(0, 'remove a --yes');
  expect(box.read('.codex/config.toml')).toContain('hooks = true');
  box.write('.codex/config.toml', '[features]\nhooks = false\n');
  await box.expect(3, 'remove b --yes');
  expect(box.read('.codex/config.toml')).toBe('[features]\nhooks = false\n');
});

test.each([
  [
    'a server',
    { mcpServers: { notes: { command: 'notes' } }, settings: { codex: { mcp_servers: { x: { command: 'x' } } } } },
    /servers or hooks/,
  ],
  ['an unknown client', { settings: { codx: { a: 1 } } }, /codex/],
  ['a secret input', { inputs: { KEY: { secret: true } }, settings: { codex: { a: '${input:KEY}' } } }, /KEY/],
  ['a credential', { settings: { codex: { env: { API_KEY: 'sk-live-0123456789' } } } }, /credential|secret/],
])('%s in the settings is refused', async (_, manifest, message) => {
  const box = machine(['.codex'], { KEY: 'sk-live-0123456789' });
  box.write('m.json', { name: 'kit', ...manifest });
  const { code, output } = await box.run('setup m.json --yes');
  expect([code > 0, box.exists('.codex/config.toml')], output).toEqual([true, false]);
  expect(output).toMatch(message);
  expect(output).not.toContain('sk-live');
});
