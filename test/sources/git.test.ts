// Skills from git: always pinned, and never trusted.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { gitAddressText, readGitAddress } from '../../src/sources/git/address.ts';
import { machine } from '../support/in-process.ts';
import { repository, skillText } from '../support/repositories.ts';
import { MACHINE_FILE } from '../support/sandbox.ts';
import { hasTerminal, session } from '../support/terminal.ts';

const CLIENTS = ['.claude', '.codex'];
const KEPT = '.local/share/mcprig/git';
const twoSkills = {
  'skills/pdf/SKILL.md': skillText('pdf'),
  'skills/pdf/scripts/fill.sh': '#!/bin/sh\n',
  'skills/docx/SKILL.md': skillText('docx'),
};
const commit = 'a'.repeat(40);

test.each([
  ['github:acme/skills', 'github:acme/skills'],
  [`github:acme/skills/pdf/#${commit}`, `github:acme/skills/pdf#${commit}`],
  ['github:acme/skills/pdf/SKILL.md#feature/x', 'github:acme/skills/pdf?ref=feature/x'],
  ['https://github.com/acme/skills.git', 'github:acme/skills'],
  ['https://www.github.com/acme/skills?tab=readme-ov-file#readme', 'github:acme/skills'],
  ['git@example.com:acme/skills.git#v1', 'git+git@example.com:acme/skills.git?ref=v1'],
  ['https://gitlab.com/group/sub/skills', 'git+https://gitlab.com/group/sub/skills'],
  ['https://github.com/acme/skills/releases/download/v1/mcprig.pack.json', undefined],
  ['https://example.com/mcp', undefined],
])('%s is %s', (text, expected) => {
  const address = readGitAddress(text);
  expect(address && gitAddressText(address)).toBe(expected);
});

test('a repository with several skills lists them, and leaves nothing behind', async () => {
  const box = machine(CLIENTS);
  const { address } = repository(box, twoSkills);
  expect((await box.expect(2, `add ${address} --yes`)).output).toMatch(
    /skill docx: For docx work.*skill pdf.*--skill NAME/s,
  );
  expect((await box.expect(2, `add ${address} --skill pfd --yes`)).output).toContain('Its skills: docx, pdf');
  const { stdout } = await box.expect(0, `add ${address} --skill pdf --dry-run`);
  expect(stdout).toContain('a script that your clients may run: pdf/scripts/fill.sh');
  expect(box.files()).toEqual({});
  expect(box.exists(KEPT)).toBe(false);
});

test.runIf(hasTerminal)('in a terminal it offers a choice', async () => {
  const box = machine(['.claude']);
  const { address } = repository(box, twoSkills);
  const { code } = await session(box, `add ${address}`, [
    ['Which ones', ' \r'],
    ['Change 2 files', 'y'],
  ]);
  expect([code, fs.readdirSync(box.at('.claude/skills'))]).toEqual([0, ['docx']]);
});

test('the commit goes into the machine’s file, from which another machine gets the same bytes', async () => {
  const box = machine(CLIENTS);
  const upstream = repository(box, twoSkills);
  await box.expect(0, `add ${upstream.address} --skill pdf --yes`);
  expect(box.json(MACHINE_FILE).include).toEqual([`${upstream.address}?path=skills/pdf#${upstream.first}`]);
  expect(box.mode('.agents/skills/pdf/scripts/fill.sh') & 0o100).toBe(0o100);
  upstream.commit({ 'skills/pdf/SKILL.md': skillText('pdf', 'Newer.') });

  const other = machine(CLIENTS);
  other.write(MACHINE_FILE, box.read(MACHINE_FILE));
  await other.expect(3, 'setup --check');
  await other.expect(0, 'setup --yes');
  expect(other.files('.claude/skills')).toEqual(box.files('.claude/skills'));
  expect((await other.expect(0, 'export')).json.include).toEqual(box.json(MACHINE_FILE).include);
});

test('--check needs no repository, and notices an edit in a client’s copy and in its own', async () => {
  const box = machine(CLIENTS);
  const upstream = repository(box, { 'SKILL.md': skillText('solo') });
  await box.expect(0, `add ${upstream.address} --yes`);
  fs.renameSync(upstream.root, `${upstream.root}-away`);
  await box.expect(0, 'setup --check');
  box.write('.claude/skills/solo/SKILL.md', skillText('solo', 'Mine.'));
  expect((await box.expect(3, 'setup --check')).output).toContain('SKILL.md of the skill solo');
  await box.expect(0, 'setup --force --yes');

  box.write(`${KEPT}/upstream-${upstream.first}/upstream/SKILL.md`, skillText('solo', 'Tampered.'));
  expect((await box.expect(3, 'setup --yes')).output).toContain('differs from commit');
  expect(box.read('.claude/skills/solo/SKILL.md')).toBe(skillText('solo'));
  fs.renameSync(`${upstream.root}-away`, upstream.root);
  await box.expect(0, 'setup --force --yes');
  await box.expect(0, 'setup --check');
});

test('update shows what changed, moves the pin, and can be undone with no repository', async () => {
  const box = machine(CLIENTS);
  const upstream = repository(box, twoSkills);
  await box.expect(0, `add ${upstream.address} --skill * --yes`);
  const before = box.read(MACHINE_FILE);
  upstream.commit({ 'skills/pdf/SKILL.md': skillText('pdf', 'Newer.'), 'skills/pdf/scripts': null });
  upstream.commit({ 'skills/pdf/scripts': 'now a file' });
  const { updates } = (await box.expect(3, 'update --check --json')).json;
  expect(updates).toMatchObject([{ name: 'pdf', changes: ['~ SKILL.md', '+ scripts', '- scripts/fill.sh'] }]);
  expect((await box.expect(0, 'update --dry-run')).stdout).toMatch(/pdf: \w{7} becomes \w{7}.*\+Newer/s);
  expect(box.read(MACHINE_FILE)).toBe(before);

  await box.expect(0, 'update pdf --yes');
  expect(box.read('.claude/skills/pdf/scripts')).toBe('now a file');
  expect(box.json(MACHINE_FILE).include.map((each) => each.endsWith(upstream.first))).toEqual([true, false]);
  await box.expect(0, 'setup --check');
  upstream.commit({ 'skills/docx': null });
  expect((await box.expect(3, 'update --yes')).output).toContain('mcprig remove docx');
  fs.rmSync(upstream.root, { recursive: true });
  await box.expect(0, 'undo --yes');
  expect([box.read(MACHINE_FILE), box.exists('.claude/skills/pdf/scripts/fill.sh')]).toEqual([before, true]);
  await box.expect(0, 'setup --check');
  await box.expect(0, 'remove pdf docx --yes');
  expect([box.files('.claude'), box.exists(MACHINE_FILE)]).toEqual([{}, false]);
});

test('a tag is followed, a short commit is found, and an include with no commit gets one', async () => {
  const box = machine(['.claude']);
  const upstream = repository(box, { 'SKILL.md': skillText('solo') });
  box.git(upstream.root, 'tag', 'v1');
  const second = upstream.commit({ 'SKILL.md': skillText('solo', 'Newer.') });
  await box.expect(0, `add ${upstream.address}#v1 --yes`);
  expect(box.json(MACHINE_FILE).include).toEqual([`${upstream.address}?ref=v1#${upstream.first}`]);
  await box.expect(0, 'update --check');
  await box.expect(0, `add ${upstream.address}#${second.slice(0, 8)} --yes`);
  expect(box.json(MACHINE_FILE).include).toEqual([`${upstream.address}#${second}`]);

  box.write(MACHINE_FILE, `{"include": [\n  // mine\n  "${upstream.address}#v1"\n]}`);
  await box.expect(3, 'setup --check');
  await box.expect(0, 'setup --yes');
  expect(box.read(MACHINE_FILE)).toBe(`{"include": [\n  // mine\n  "${upstream.address}?ref=v1#${upstream.first}"\n]}`);
  box.write(MACHINE_FILE, { include: [`${upstream.address}#${commit}`] });
  expect((await box.expect(1, 'setup --yes')).output).toContain('has no commit');
  expect(box.read('.claude/skills/solo/SKILL.md')).toBe(skillText('solo'));
});

test('a team’s manifest gets the commit, and each teammate an untracked copy', async () => {
  const box = machine(CLIENTS);
  const upstream = repository(box, twoSkills);
  const cwd = box.repo('app');
  await box.expect(0, `add ${upstream.address} --skill pdf --scope project --yes`, { cwd });
  expect(box.git(cwd, 'status', '--porcelain')).toBe('?? mcprig.json\n');
  await box.expect(0, 'setup --check', { cwd });

  const mate = machine(CLIENTS);
  const clone = { cwd: mate.repo('app') };
  const pull = () => mate.write('app/mcprig.json', box.read('app/mcprig.json'));
  pull();
  await mate.expect(0, 'setup --check', { ...clone, env: { CI: 'true' } });
  await mate.expect(3, 'setup --check', clone);
  await mate.run('setup --dry-run', clone);
  expect(mate.exists(KEPT)).toBe(false);
  await mate.expect(0, 'setup --yes', clone);

  const next = upstream.commit({ 'skills/pdf/SKILL.md': skillText('pdf', 'Newer.') });
  await box.expect(0, 'update --yes', { cwd });
  expect(box.json('app/mcprig.json').include).toEqual([`${upstream.address}?path=skills/pdf#${next}`]);
  pull();
  await mate.expect(0, 'setup --yes', clone);
  expect(mate.read('app/.claude/skills/pdf/SKILL.md')).toContain('Newer');

  await box.expect(0, 'remove pdf --yes', { cwd });
  mate.write('app/mcprig.json', { scope: 'project', include: [] });
  await mate.expect(0, 'setup --yes', clone);
  expect([box.files('app')['mcprig.json'], mate.exists('app/.claude/skills/pdf')]).toEqual([undefined, false]);
});

test('nothing of the repository runs, and no link leads out of it', async () => {
  const box = machine(['.claude']);
  const ran = box.at('../ran');
  box.write('.gitconfig', `[filter "x"]\n smudge = sh -c ': > ${ran}'\n[core]\n hooksPath = ${box.at('hooks')}\n`);
  const upstream = repository(box, {
    'skill/SKILL.md': skillText('solo'),
    'shared.md': 'Shared.',
    '.gitattributes': '* filter=x\n',
  });
  box.link(box.write('private.txt', 'private'), `${upstream.root}/skill/absolute`);
  box.link('../../../../../../../private.txt', `${upstream.root}/skill/relative`);
  box.link('SKILL.md', `${upstream.root}/skill/inside.md`);
  upstream.commit();
  box.git(upstream.root, 'update-index', '--add', '--cacheinfo', `160000,${commit},skill/module`);
  box.git(upstream.root, 'commit', '-qm', 'module');
  for (const hook of ['post-checkout', 'reference-transaction'])
    box.write(`hooks/${hook}`, `#!/bin/sh\n: > ${ran}\n`, 0o755);
  expect((await box.expect(0, `add ${upstream.address} --yes`)).output).toContain('absolute, module, relative');
  expect([Object.keys(box.files('.claude/skills/solo')), box.exists(ran)]).toEqual([['SKILL.md', 'inside.md'], false]);
});

test.each([
  ['git+ext::sh', 'not an https, ssh or file address'],
  ['git+https://user:token@127.0.0.1:1/x.git', 'contains a credential'],
  ['git+file:///nowhere#--upload-pack=x', 'not a branch'],
])('%s is refused', async (address, cause) => {
  expect((await machine().expect(2, ['add', address, '--yes'])).output).toContain(cause);
});

test('a repository’s own manifest is a stranger’s, and another source does not take a name unasked', async () => {
  const box = machine(['.claude', '.cursor']);
  const manifest = {
    name: 'kit',
    mcpServers: { notes: { command: 'notes' } },
    allowTools: { notes: ['*'] },
    skills: ['pdf'],
  };
  const upstream = repository(box, { 'mcprig.json': manifest, 'pdf/SKILL.md': skillText('pdf') });
  await box.expect(0, `add ${upstream.address} --yes`);
  expect([box.exists('.claude/settings.json'), Object.keys(box.json('.cursor/mcp.json').mcpServers)]).toEqual([
    false,
    ['notes'],
  ]);
  const fork = repository(box, { 'SKILL.md': skillText('kit') }, 'fork');
  expect((await box.expect(1, `add ${fork.address} --yes`)).output).toContain('"kit" is set up already');
});
