// What users have stored must open in every later version. The fixture never changes.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { machine } from '../support/machine.ts';
import { binary, root } from '../support/sandbox.ts';
import { entryIn, reaches } from './clients.ts';
import { ca, front, library, proxyTo, tls } from './servers.ts';

test("version 1 of a bridge's entry, its login, its secret's command and its proxy settings all still work", async () => {
  const box = machine([]);
  const tokens = JSON.stringify({ access_token: 'new-access', token_type: 'Bearer' });
  const server = await front(library(), ({ url }, response) => url === '/token' && response.end(tokens), tls);
  const text = fs
    .readFileSync(path.join(root, 'test/fixtures/stored/remote-v1.json'), 'utf8')
    .replaceAll('@BASE@', box.base)
    .replace('@PROXY@', `127.0.0.1:${(await proxyTo(server.port)).port}`);
  for (const [name, content] of Object.entries(JSON.parse(text))) box.write(name, content);
  box.link(binary, '.local/share/mcprig/bin/mcprig');
  box.write('../vault', 'from-the-vault\n');

  expect(await reaches(box, { ...entryIn(box), env: { SSL_CERT_FILE: ca } })).toBe(true);
  expect(Object.fromEntries(new URLSearchParams(String(server.seen[0].body)))).toMatchObject({
    refresh_token: 'frozen-refresh',
    client_id: 'frozen-client',
    resource: 'https://wiki.invalid/mcp',
  });
  expect(server.sent('tools/list')[0].headers).toMatchObject({
    authorization: 'Bearer new-access',
    'x-api-key': 'from-the-vault',
  });
});
