import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { generatedFiles } from '../scripts/generated.ts';
import { quotePosix, splitWords } from '../src/formats/shell.ts';
import { readPaste } from '../src/sources/paste.ts';
import { withRegistry } from './registry/stand-in.ts';
import { logIn, withProvider } from './remote/provider.ts';
import { guarded } from './remote/servers.ts';
import { machine } from './support/in-process.ts';
import { repository, skillText } from './support/repositories.ts';
import { root } from './support/sandbox.ts';
import { hasTerminal, session } from './support/terminal.ts';

const read = (name) => fs.readFileSync(path.join(root, name), 'utf8');
const pages = ['README.md', ...fs.globSync('docs/*.md', { cwd: root })];
const blocks = (name, language) =>
  [...read(name).matchAll(new RegExp(`^\`\`\`${language}\n([\\s\\S]*?)^\`\`\``, 'gm'))].map(([, body]) => body);

test.each(Object.entries(generatedFiles()))('%s is current; `npm run generate` writes it', (name, text) => {
  expect(read(name)).toBe(text);
});

test('every manifest in the docs is valid', async () => {
  const manifests = pages.flatMap((name) => blocks(name, 'jsonc?').filter((body) => body.includes('"mcpServers"')));
  expect(manifests.length).toBeGreaterThan(1);
  for (const text of manifests) expect((await readPaste(text, 'a manifest')).manifest.mcpServers).toBeDefined();
});

test('every link between the pages leads to a file and a heading, and every npm script that they name exists', () => {
  const { scripts } = JSON.parse(read('package.json'));
  for (const page of pages) {
    for (const [, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
      const target = file ? path.join(path.dirname(page), file) : page;
      expect(fs.existsSync(path.join(root, target)), `${page}: ${file}`).toBe(true);
      const headings =
        anchor &&
        [...read(target).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
          title
            .toLowerCase()
            .replaceAll(/[^\w ]/g, '')
            .replaceAll(' ', '-'),
        );
      if (anchor) expect(headings, page).toContain(anchor);
    }
    for (const [, name] of read(page).matchAll(/npm run ([\w:]+)/g)) expect(scripts, page).toHaveProperty([name]);
  }
  for (const page of pages.slice(1)) expect(read('README.md')).toContain(`](${page})`);
});

/** A machine on which the examples' names mean something. Their repositories are local ones, so nothing is fetched. */
function exampleMachine() {
  const box = machine(['.claude', '.codex', '.cursor'], { NOTES_API_KEY: 'sk-live-12345' });
  const { root: skills } = repository(box, { 'skills/pdf/SKILL.md': skillText('pdf') }, 'hub/anthropics/skills');
  const plugin = { '.claude-plugin/plugin.json': { name: 'superpowers' }, 'skills/plan/SKILL.md': skillText('plan') };
  repository(box, plugin, 'hub/obra/superpowers');
  box.write('.gitconfig', `[url "${pathToFileURL(path.join(skills, '../..'))}/"]\ninsteadOf = https://github.com/\n`);
  const cwd = box.repo('shop');
  box.write('shop/my-skill/SKILL.md', skillText('my-skill'));
  const run = async (lines) => {
    for (const line of lines) {
      const [, ...words] = splitWords(line.replace(/ +[#>] .*/, ''));
      const at = words.includes('--') ? words.indexOf('--') : words.length;
      const { stdout } = await box.run([...words.slice(0, at), '--help']);
      await box.expect(0, stdout.includes('--yes') ? words.toSpliced(at, 0, '--yes') : words, { cwd });
    }
  };
  return { ...box, run };
}

test("the README's mcprig commands run, in their order", async () => {
  const lines = blocks('README.md', 'sh')
    .flatMap((body) => body.split('\n'))
    .filter((line) => line.startsWith('mcprig '));
  expect(lines.length).toBeGreaterThan(4);
  await exampleMachine().run(lines);
});

test.each('adding authors everyday machine memory policy secrets skills teams tools troubleshooting'.split(' '))(
  'the first example of %s.md runs',
  async (page) => {
    const box = exampleMachine();
    const mcpServers = { wiki: { command: 'notes', args: ['wiki'] } };
    box.write(page === 'authors' ? 'shop/mcprig.json' : 'shop/.mcp.json', { mcpServers });
    await box.run(['mcprig add notes --secret NOTES_API_KEY -- notes serve']);
    const lines = blocks(`docs/${page}.md`, 'sh')[0].trim().split('\n');
    expect(lines.filter((line) => !line.startsWith('mcprig '))).toEqual([]);
    await box.run(lines);
  },
);

const firstExample = (page) =>
  blocks(`docs/${page}.md`, 'sh')[0]
    .trim()
    .split('\n')
    .map((line) => splitWords(line.replace(/ +# .*/, '')).slice(1));

test('the first example of registry.md runs, with a local registry', async () => {
  const { box, registry, entries } = await withRegistry();
  registry.publish('1.0.0', { name: 'io.github.acme/postgres' });
  for (const words of firstExample('registry'))
    await box.expect(0, words[0] === 'search' ? words : [...words, '--yes']);
  expect(Object.values(entries())).toMatchObject([{ args: ['mcp-server-time==1.0.0'] }]);
});

test.runIf(hasTerminal)('the first example of remote.md runs, with local servers', async () => {
  const [withLogin, withKey] = [(await withProvider()).server, await guarded('key-0123456789')];
  const [open, keyed, login] = firstExample('remote');
  const at = ({ url }, words) => [...words.map((word) => word.replace('https://wiki.example/mcp', url)), '--yes'];
  const box = machine();
  await box.expect(0, at(withLogin, open));
  expect(login).toEqual(['login', 'wiki']);
  await logIn(box);
  const asked = await session(machine(), at(withKey, keyed).map(quotePosix).join(' '), [
    ['for wiki', `${withKey.key}\r`],
  ]);
  expect([asked.code, asked.screen]).toEqual([0, expect.stringContaining('wiki answered')]);
});

test('`npm start` shows the first setup, a paste and the check, briefly', async () => {
  const box = machine([]);
  const { code, stdout } = await box.start(process.execPath, [path.join(root, 'scripts/start.ts')]).done;
  expect([code, box.files()]).toEqual([0, {}]);
  expect(stdout).toMatch(/adopts wiki, db.*stored privately.*notes answered in.*Everything matches/s);
  expect(stdout.split('\n').length).toBeLessThan(80);
});

test.runIf(hasTerminal)("the README's picture is what the binary prints; `npm run picture` writes it", async () => {
  const box = machine([]);
  const drawn = await box.start(process.execPath, [path.join(root, 'scripts/picture.ts'), 'now.svg']).done;
  expect(drawn.code, drawn.output).toBe(0);
  const words = (svg) =>
    svg
      .replaceAll(/<[^>]*>/g, ' ')
      .replaceAll(/\d+ +ms/g, '')
      .replaceAll(/ +/g, ' ');
  expect(words(read('docs/terminal.svg'))).toBe(words(box.read('now.svg')));
});

test('every --help page has an example, and fits 80 columns', async () => {
  const box = machine([]);
  const visit = async (words) => {
    const { stdout } = await box.expect(0, [...words, '--help']);
    expect(stdout, words.join(' ')).toMatch(/Examples:\n {2}\S/);
    expect(stdout.split('\n').filter((line) => line.length > 80)).toEqual([]);
    const listing = stdout
      .split('Examples:')[0]
      .split(/^(?=\S.*:\n)/m)
      .filter((part) => words.length === 0 || !/^(?:Usage|Options|Arguments)/.test(part));
    const more = /^More: ([^:]*?)\n\n/m.exec(stdout)?.[1].split(/,\s+/) ?? [];
    const listed = [...listing.join('').matchAll(/^ {2}(?!help)([a-z]+)/gm)].map(([, name]) => name);
    if (words.length === 0) expect([listed.length, more.length > 10]).toEqual([11, true]);
    for (const name of [...listed, ...more]) await visit([...words, name]);
  };
  await visit([]);
  expect((await box.expect(0, 'help setup')).stdout).toContain('Usage: mcprig setup');
});
