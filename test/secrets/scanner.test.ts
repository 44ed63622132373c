import { expect, test } from 'vitest';
import { findSecretLine, isKeyFile, mayBeKeyFile } from '../../src/secrets/files.ts';
import { looksSecret, secretsInArguments } from '../../src/secrets/recognise.ts';

const KEY = 'q7Zp2Lx9Vb4Nw8Rt1Ky6Hd3Fs5Gm0JcA';
const [UUID, HEX] = ['3f2b8c1e-9a4d-4e7b-b5c6-0d1e2f3a4b5c', '9f86d081884c7d659a2feaa0c55ad015'];

test.each([
  [['--config', `{"apiKey":"${KEY}"}`], KEY],
  [['sh', '-c', `API_KEY=${KEY} demo serve`], KEY],
  [['-c', `demo --token ${KEY} --x`], KEY],
  [['Server=db;Password=s3cret!;Database=x'], 's3cret!'],
  [[`https://mcp.example/${UUID}/sse`], UUID],
  [[`https://mcp.example/s/${HEX}`], HEX],
  [['https://hooks.chat.example/services/T01/B02/aB3dE6gH9jK2mN5pQ8sT1vW4'], 'aB3dE6gH9jK2mN5pQ8sT1vW4'],
  [['-k', KEY], KEY],
])('the arguments %j hold a secret', (args, secret) => {
  expect(secretsInArguments(args)).toEqual([secret]);
});

test.each([
  ['--tenant', UUID],
  [`https://login.microsoftonline.com/${UUID}/v2.0`],
  [`git+https://host.example/a/b/${HEX}12345678`],
  ['--config', '{"sortKey":"name","maxTokens":4096}'],
  ['sh', '-c', 'API_KEY=$API_KEY demo --token "$(cat f)"'],
  ['-t', 'stdio'],
])('the arguments %j hold none', (...args) => {
  expect(secretsInArguments(args)).toEqual([]);
});

test.each([
  ['CHAT_API_HASH', HEX, true],
  ['CHAT_SESSION_STRING', KEY.repeat(4), true],
  ['ANYTHING', KEY, true],
  ['ACCOUNT_ID', HEX, false],
  ['TENANT', UUID, false],
  ['COMMIT_SHA', HEX, false],
  ['MODEL', 'claude-sonnet-4-5-20250929-extended-context', false],
  ['TOOLS', 'listRepositoriesForTheAuthenticatedUser2', false],
])('%s=%s is a secret: %s', (name, value, expected) => {
  expect(looksSecret(name, value)).toBe(expected);
});

test('files are known by their names', () => {
  const keys = [
    '.env',
    '.env.local',
    'prod.env',
    '.npmrc',
    'id_ed25519_work',
    '.pgpass',
    'terraform.tfstate',
    'tls.key',
  ];
  expect(keys.filter(isKeyFile)).toEqual(keys);
  expect(['.env.example', 'id_ed25519.pub', 'env.md', 'ca.pem', '.mcp.json'].filter(isKeyFile)).toEqual([]);
  expect(['.mcp.json', 'ca.pem'].every(mayBeKeyFile)).toBe(true);
});

test.each([
  `api_key: ${KEY}`,
  `"client_secret": "${HEX}"`,
  `token ghp_${KEY}`,
  `tool --api-key ${KEY}`,
  `curl -u me:${KEY} https://a.example`,
  `<apiKey>${KEY}</apiKey>`,
  `https://a.example/?key=${KEY}&n=1`,
  'api_key: qwXzPlmKjhGfdSaBnvCxQ',
  `-----BEGIN OPENSSH PRIVATE KEY-----\n${KEY}${KEY}`,
  'postgres://me:Tr0ub4dor-3@db/x',
])('the text %j holds a secret', (text) => {
  expect(findSecretLine(`# Notes\n${text}\n`)).toBe(2);
});

test.each([
  'api_key: YOUR_API_KEY',
  'export TOKEN=sk-xxxxxxxxxxxxxxxxxxxxxxxx',
  'const token = await auth.getToken2();',
  'password: process.env.DB_PASSWORD_2',
  'postgres://user:password@localhost/db',
  'AKIAIOSFODNN7EXAMPLE',
  'key: ubuntu-node20-cache-v1',
  'key: 2024-01-01T00:00:00Z',
  'https://a.example/?key=value1&page_token=CAoQAA',
  'const token = createAccessTokenForUser',
  'It starts with -----BEGIN PRIVATE KEY----- and a line break.',
  `https://docs.example/page/${UUID}`,
])('the text %j holds none', (text) => {
  expect(findSecretLine(text)).toBeUndefined();
});
