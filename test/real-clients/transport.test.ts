import { expect, test } from 'vitest';
import { expectExit } from '../support/exit.ts';
import { trustProject } from './support/clients.ts';
import { connected } from './support/connected.ts';
import { machine } from './support/machine.ts';
import { remoteWitness, witness } from './support/witness.ts';

const url = 'http://127.0.0.1:9/mcp';
const codex = (...lines) => ['.codex/config.toml', `[mcp_servers.demo]\n${lines.join('\n')}\n`];
const claude = (demo) => ['.claude.json', { mcpServers: { demo } }];

// Each has every key of its transport.
const entries = {
  codex: {
    local: codex('command = "old"', 'args = ["x"]', 'env = { A = "1" }', 'env_vars = ["HTTPS_PROXY"]', 'cwd = "/"'),
    remote: codex(
      `url = "${url}"`,
      'bearer_token_env_var = "TOKEN"',
      'http_headers = { X-Team = "docs" }',
      'env_http_headers = { X-Key = "KEY" }',
      'http_headers_helper = "/bin/true"',
      'http_headers_helper_env_vars = ["KEY"]',
      `oauth_resource = "${url}"`,
      'oauth = { client_id = "me" }',
      'auth = "oauth"',
      'scopes = ["read"]',
    ),
  },
  'claude-code': {
    local: claude({ type: 'stdio', command: 'old', args: ['x'], env: { A: '1' } }),
    remote: claude({
      type: 'http',
      url,
      headers: { 'X-Team': 'docs' },
      headersHelper: 'true',
      oauth: { clientId: 'me' },
    }),
  },
};

test.for(Object.keys(entries))('%s connects after a local server becomes a remote one', async (id) => {
  const box = machine(id);
  box.write(...entries[id].local);
  expectExit(0, await box.client(id, ['mcp', 'get', 'demo']));

  await box.mcprig(['add', 'demo', '--url', (await remoteWitness('http')).url]);

  expectExit(0, await box.client(id, ['mcp', 'get', 'demo']));
  await trustProject(box, id);
  expect(await connected(box, id)).toEqual(['demo']);
});

test.for(Object.keys(entries))('%s connects after a remote server becomes a local one', async (id) => {
  const box = machine(id);
  box.write(...entries[id].remote);
  expectExit(0, await box.client(id, ['mcp', 'get', 'demo']));

  await box.setup({ mcpServers: { demo: witness(box).server() } });

  expectExit(0, await box.client(id, ['mcp', 'get', 'demo']));
  await trustProject(box, id);
  expect(await connected(box, id)).toEqual(['demo']);
});

test('doctor fails exactly the combinations of keys that codex refuses', async () => {
  const box = machine('codex');
  const keys = [entries.codex.local, entries.codex.remote].flatMap(([, text]) => text.trim().split('\n').slice(2));
  const transports = [`command = "${process.execPath}"`, `url = "${url}"`];
  const combinations = [
    transports,
    ['enabled = false'],
    ...transports.flatMap((transport) => [...keys, 'bearer_token = "x"'].map((key) => [transport, key])),
  ];
  const disagreements = [];
  for (const lines of combinations) {
    box.write(...codex(...lines));
    const [client, doctor] = await Promise.all([
      box.client('codex', ['mcp', 'get', 'demo']),
      box.run('doctor', { env: { TOKEN: 'set', KEY: 'set' } }),
    ]);
    if ((client.code === 0) !== (doctor.code === 0)) disagreements.push(`${lines.join(', ')}: doctor ${doctor.code}`);
  }
  expect(disagreements).toEqual([]);
});
