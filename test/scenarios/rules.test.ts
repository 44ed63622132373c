import { expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';

const block = (text) => `<!-- mcprig:begin kit -->\n${text}\n<!-- mcprig:end kit -->\n`;
const replaces = [{ begin: '<!-- kit:start', end: '<!-- kit:end' }];

test('rules differ by client, and hold a plain input', async () => {
  const box = machine(['.claude', '.codex', '.gemini']);
  box.write('codex.md', 'Codex, use ${input:LANG}.');
  box.write('m.json', {
    name: 'kit',
    inputs: { LANG: {} },
    rules: { text: 'Use ${input:LANG}.', clients: { codex: 'codex.md', gemini: false } },
  });
  await box.expect(0, 'setup m.json --yes --input LANG=Welsh');
  expect([box.read('.claude/CLAUDE.md'), box.read('.codex/AGENTS.md'), box.exists('.gemini/GEMINI.md')]).toEqual([
    block('Use Welsh.'),
    block('Codex, use Welsh.'),
    false,
  ]);
  await box.expect(0, 'setup --check');
});

test('a secret input cannot stand in the rules', async () => {
  const box = machine(['.codex'], { KEY: 'sk-live-0123456789' });
  box.write('m.json', { name: 'kit', inputs: { KEY: { secret: true } }, rules: { text: 'Use ${input:KEY}.' } });
  await box.expect(2, 'setup m.json --yes');
  expect(box.exists('.codex/AGENTS.md')).toBe(false);
});

test("an older installer's block is taken over, and undo brings it back", async () => {
  const box = machine([]);
  const old = '# Mine\n\n<!-- kit:start v1 -->\nOld.\n<!-- kit:end -->\n\nMore.\n';
  box.write('.codex/AGENTS.md', old);
  box.write('m.json', { name: 'kit', rules: { text: 'New.', replaces } });
  await box.expect(0, 'setup m.json --yes');
  expect(box.read('.codex/AGENTS.md')).toBe(`# Mine\n\nMore.\n\n${block('New.')}`);
  await box.expect(0, 'setup --check');
  await box.expect(0, 'undo --yes');
  expect(box.read('.codex/AGENTS.md')).toBe(old);

  box.write('.codex/AGENTS.md', '<!-- kit:start -->\nOld.\nMine.\n');
  expect((await box.expect(1, 'setup m.json --yes')).stderr).toContain('has no <!-- kit:end');
});

test('a link that git checked out as text gets no rules', async () => {
  const box = machine([]);
  const cwd = box.repo('p');
  box.write('p/AGENTS.md', '# Ours\n');
  box.write('p/CLAUDE.md', 'AGENTS.md');
  box.write('p/mcprig.json', {
    name: 'kit',
    scope: 'project',
    clients: ['claude-code', 'codex'],
    rules: { text: 'Hi.' },
  });
  expect((await box.expect(0, 'setup --yes', { cwd })).stdout).toContain('is a link to AGENTS.md');
  expect([box.read('p/CLAUDE.md'), box.read('p/AGENTS.md')]).toEqual(['AGENTS.md', `# Ours\n\n${block('Hi.')}`]);
});

test('a client that does not get the server gets no rules', async () => {
  const box = machine(['.claude', '.codex']);
  const notes = { command: 'notes', clients: { codex: false } };
  box.write('m.json', { name: 'kit', mcpServers: { notes }, rules: { text: 'Hi.' } });
  await box.expect(0, 'setup m.json --yes');
  expect([box.exists('.claude/CLAUDE.md'), box.exists('.codex/AGENTS.md')]).toEqual([true, false]);
});
