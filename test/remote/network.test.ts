import fs from 'node:fs';
import { expect, test } from 'vitest';
import { machine } from '../support/machine.ts';
import { bridge, entryIn, publicText, reaches } from './clients.ts';
import { ca, front, guarded, library, listen, proxyTo, tls } from './servers.ts';

test('a certificate is trusted only if SSL_CERT_FILE has its issuer, and then by the bridge too', async () => {
  const box = machine(['.config/Claude']);
  const { url } = await front(library(), undefined, tls);
  expect((await box.expect(1, `add wiki ${url} --yes`)).stderr).toContain('SSL_CERT_FILE');
  box.write('company.pem', fs.readFileSync(ca));
  await box.expect(0, `add wiki ${url} --yes`, { env: { SSL_CERT_FILE: 'company.pem' } });
  expect(await reaches(box, entryIn(box))).toBe(true);
});

test.each([
  ['HTTPS_PROXY', 'https://wiki.invalid/mcp'],
  ['http_proxy', 'http://wiki.invalid/mcp'],
])('%s reaches a bridge that gets no variables, and its password shows nowhere', async (name, url) => {
  const box = machine(['.config/Claude']);
  const proxy = await proxyTo((await front(library(), undefined, tls)).port);
  const env = { [name]: `http://me:proxy-password@127.0.0.1:${proxy.port}`, SSL_CERT_FILE: ca };
  const { output } = await box.expect(0, `add wiki ${url} --yes`, { env });
  expect(output + publicText(box)).not.toContain('proxy-password');
  proxy.seen.length = 0;
  expect(await reaches(box, entryIn(box))).toBe(true);
  expect(proxy.seen[0].headers['proxy-authorization']).toBe(`Basic ${btoa('me:proxy-password')}`);
  await box.expect(0, 'setup --check --all');
  await box.expect(0, 'doctor --probe-mcp');
});

test.each([
  ['a host in NO_PROXY', tls, { NO_PROXY: 'example.com, 127.0.0.1' }],
  ['plain HTTP to loopback, which may carry a key,', undefined, {}],
])('%s does not go through the proxy', async (_, secure, more) => {
  const box = machine(['.config/Claude']);
  const server = await front(library(), undefined, secure);
  const proxy = await proxyTo(server.port);
  const env = { HTTP_PROXY: proxy.origin, HTTPS_PROXY: proxy.origin, SSL_CERT_FILE: ca, ...more };
  await box.expect(0, `add wiki ${server.url} --yes`, { env });
  expect([await reaches(box, entryIn(box)), proxy.seen]).toEqual([true, []]);
});

test("a manifest's address and its checks go through the proxy", async () => {
  const box = machine();
  const manifest = {
    mcpServers: { notes: { command: 'notes' } },
    checks: [{ name: 'Up', http: 'https://wiki.invalid/up', fix: 'Start it.' }],
  };
  const site = await front((_, response) => response.end(JSON.stringify(manifest)), undefined, tls);
  const env = { https_proxy: `127.0.0.1:${(await proxyTo(site.port)).port}`, NODE_EXTRA_CA_CERTS: ca };
  await box.expect(0, 'setup https://wiki.invalid/m.json --yes', { env });
  expect(site.seen.map(({ url }) => url)).toEqual(['/m.json', '/up']);
});

test('a redirect through plain HTTP is refused, even if it would lead back', async () => {
  const hops = [];
  const server = await listen(({ url }, response) => {
    hops.push(url);
    const location = { '/a': '/b', '/b': `http://0.0.0.0:${server.port}/c`, '/c': `${server.origin}/d` }[url];
    response.writeHead(location ? 302 : 200, location && { location }).end('{"mcpServers":{"a":{"command":"notes"}}}');
  });
  expect((await machine().expect(2, `setup ${server.origin}/a --dry-run`)).stderr).toContain('plain HTTP');
  expect(hops).toEqual(['/a', '/b']);
});

test('a password with a lone percent sign is sent as it is', async () => {
  const server = await guarded('ada:100%');
  const box = machine();
  await reaches(box, bridge(server.url.replace('//', '//ada:100%@')));
  expect(server.seen.at(-1).headers.authorization).toBe(`Basic ${btoa('ada:100%')}`);
});
