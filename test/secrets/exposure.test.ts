// Secrets that are easy to miss, and the places where they would show.
import { expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';

const KEY = 'q7Zp2Lx9Vb4Nw8Rt1Ky6Hd3Fs5Gm0JcA';
const cursor = '.cursor/mcp.json';
const paste = (server) => ({ input: JSON.stringify({ mcpServers: { a: server } }) });

test.each([
  ['prod.env', 'A=1\n'],
  ['conf/app.yaml', `api_key: ${KEY}\n`],
  ['deploy', `-----BEGIN RSA PRIVATE KEY-----\n${KEY}${KEY}\n`],
])('a skill with a secret in %s is neither set up nor packed', async (file, text) => {
  const box = machine(['.claude']);
  box.write('s/SKILL.md', '---\nname: s\ndescription: A skill.\n---\n');
  box.write(`s/${file}`, text);
  box.write('m.json', { name: 'm', skills: ['s'] });
  for (const args of ['setup m.json --yes', 'pack m.json --base-url https://a.example --out up']) {
    const { output } = await box.expect(2, args);
    expect([output.includes(`s/${file}`), output.includes(KEY)]).toEqual([true, false]);
  }
});

test('a secret inside JSON, a script or a URL reaches its server, and no output or copy', async () => {
  const box = machine(['.cursor', '.gemini']);
  const json = `{"apiKey":"${KEY}","n":1}`;
  const mcpServers = {
    a: { command: box.notes, args: [json] },
    b: { command: '/bin/sh', args: ['-c', `API_KEY=${KEY} ${box.notes}`] },
    c: { url: 'https://mcp.invalid/3f2b8c1e-9a4d-4e7b-b5c6-0d1e2f3a4b5c/mcp' },
  };
  box.write(cursor, { mcpServers });
  for (const args of ['export', 'show a', 'show b', 'show c', 'list --verbose', 'sync --yes --no-probe'])
    expect((await box.expect(0, args)).output, args).not.toMatch(/q7Zp|3f2b8c1e/);
  expect(box.read('.gemini/settings.json')).not.toMatch(/q7Zp|3f2b8c1e/);
  const copies = box.json('.gemini/settings.json').mcpServers;
  expect([(await box.launch(copies.a)).args, (await box.launch(copies.b)).env.API_KEY]).toEqual([[json], KEY]);

  await box.expect(0, 'secret set a A_API_KEY', { input: 'with "quotes" 1' });
  expect(JSON.parse((await box.launch(copies.a)).args[0]).apiKey).toBe('with "quotes" 1');
  await box.expect(0, ['add', 'd', '--yes', '--plain', 'apiKey', '--', 'notes', json]);
  expect(box.json(cursor).mcpServers.d.args).toEqual([json]);
});

test('a long random answer is a secret, whatever its name', async () => {
  const box = machine();
  const server = { command: 'notes', env: { CHAT_API_HASH: '<hash>', CHAT_LOGIN: '<login>' } };
  await box.expect(0, `add --yes --input CHAT_LOGIN=${KEY}`, { ...paste(server), env: { CHAT_API_HASH: KEY } });
  expect([box.read(cursor).includes(KEY), box.starts()[0].env]).toMatchObject([
    false,
    { CHAT_API_HASH: KEY, CHAT_LOGIN: KEY },
  ]);
});

test("a diff hides a neighbour's short flag and a key in a comment", async () => {
  const box = machine(['.codex']);
  box.write(
    '.codex/config.toml',
    `[mcp_servers.n]\ncommand = "n"\nargs = ["-k", "hunter-two"]\n# the old one was ${KEY}\n`,
  );
  const { stdout } = await box.expect(0, 'add a --dry-run -- notes');
  expect(stdout).toContain('"-k", "***"]\n # the old one was ***');
});

test('an example host is a question, and an answer replaces all of an example password', async () => {
  const box = machine();
  const env = { SITE_URL: 'https://mycompany.atlassian.net', DB: 'Server=db;Password=YourPassword123!;' };
  const { errors } = (await box.expect(1, 'add --yes --json', paste({ command: 'notes', env }))).json;
  const [site, password] = errors[0].inputs.map(({ name }) => name);
  await box.expect(0, `add --yes --input ${site}=https://real.example`, {
    ...paste({ command: 'notes', env }),
    env: { [password]: 's3cret' },
  });
  expect(box.starts()[0].env).toMatchObject({ SITE_URL: 'https://real.example', DB: 'Server=db;Password=s3cret;' });
});

test("VS Code's password prompt stays in a team's file", async () => {
  const box = machine([]);
  box.repo('p');
  const file = box.write('p/.vscode/mcp.json', {
    inputs: [{ id: 'pw', type: 'promptString', password: true }],
    servers: {
      a: { type: 'stdio', command: 'notes', args: ['--login', '${input:pw}'], env: { LOGIN: '${input:pw}' } },
    },
  });
  const before = box.read(file);
  await box.expect(0, 'init --yes', { cwd: 'p' });
  await box.expect(2, 'setup --yes --input LOGIN=my-answer', { cwd: 'p' });
  await box.expect(0, 'setup --yes', { cwd: 'p' });
  await box.expect(0, 'setup --check', { cwd: 'p' });
  expect([box.read(file), box.holding('my-answer', 'p')]).toEqual([before, []]);
});

test("a team's check fails on a committed token in anyone's entry", async () => {
  const box = machine([]);
  box.repo('p');
  box.write('p/mcprig.json', { scope: 'project', clients: ['cursor'], mcpServers: { a: { command: 'notes' } } });
  await box.expect(0, 'setup --yes', { cwd: 'p' });
  box.change(`p/${cursor}`, ({ mcpServers }) =>
    Object.assign(mcpServers, { gh: { command: 'gh', env: { T: `ghp_${KEY}` } } }),
  );
  box.git('p', 'add', '.');
  const { output } = await box.expect(3, 'setup --check', { cwd: 'p', env: { CI: '1' } });
  expect([output.includes('gh has a secret'), output.includes(KEY)]).toEqual([true, false]);
});

test("a home folder in git takes in none of mcprig's secrets", async () => {
  const box = machine();
  box.git('.', 'init', '-q');
  await box.expect(0, 'add a --secret A_KEY --yes -- notes', { env: { A_KEY: KEY } });
  await box.expect(0, 'disable a --yes');
  expect(box.git('.', 'status', '--short', '-uall')).not.toMatch(/\.config\/mcprig\/(?!mcprig\.json)|\.local\/state/);
});

test('--plain overrules only the setting or the argument that it names', async () => {
  const box = machine(['.claude']);
  const key = 'sk-live-0123456789abcdef';
  box.write('m.json', { name: 'm', scope: 'user', settings: { 'claude-code': { env: { API_KEY: key } } } });
  expect((await box.expect(2, 'setup m.json --yes --plain OTHER')).stderr).toContain('add --plain API_KEY');
  box.write('v.json', { name: 'v', settings: { 'claude-code': { env: { DB_PASSWORD: { $value: 'Tr0ub4dor3' } } } } });
  expect((await box.expect(2, 'setup v.json --yes --plain $value')).stderr).toContain('add --plain DB_PASSWORD');
  const cwd = box.repo('p');
  await box.expect(2, `add a --scope project --yes --force --plain OTHER -- notes --api-key ${key}`, { cwd });
  expect(box.holding(key)).toEqual(['m.json']);
  await box.expect(0, 'setup m.json --yes --plain API_KEY');
  await box.expect(0, 'setup m.json --check');
});
