// A stdio MCP server for tests. The words in $MODE make it misbehave; each start is logged to $HOME/../starts.
const fs = require('node:fs');
const { spawn } = require('node:child_process');

const { env, argv, stdout, stderr, pid } = process;
const modes = (env.MODE ?? '').split(' ');
const is = (mode) => modes.includes(mode);
const child = is('children')
  ? spawn(process.execPath, ['-e', 'setTimeout(() => {}, 60000)'], { stdio: 'inherit' })
  : undefined;
// macOS adds this variable to every process.
const { __CF_USER_TEXT_ENCODING, ...given } = env;
const start = { args: argv.slice(2), env: given, cwd: process.cwd(), pid, child: child?.pid };
fs.appendFileSync(`${env.HOME ?? env.USERPROFILE}/../starts`, `${JSON.stringify(start)}\n`);

if (is('banner')) stdout.write('Notes server v1 is up\n');
if (is('crash') || (env.NEEDS && !env[env.NEEDS]) || env.API_KEY === 'revoked-key') {
  stderr.write(`cannot open the database with ${env.API_KEY}\n`);
  process.exit(7);
}
if (is('flood')) setInterval(() => stdout.write(`${'x'.repeat(1 << 20)}\n`), 1);
if (is('hang')) {
  process.on('SIGTERM', () => {});
  setTimeout(() => {}, 60000);
}

const tools = [
  { name: 'search', annotations: { readOnlyHint: true }, inputSchema: { type: 'object' } },
  { name: 'write', inputSchema: { type: 'object', properties: { text: { type: 'string' } } } },
];
const serverInfo = { name: 'notes', version: '1' };
const capabilities = { tools: {} };
const complete = { resultType: 'complete', ttlMs: 0, cacheScope: 'private' };

require('node:readline')
  .createInterface({ input: process.stdin })
  .on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined || is('hang') || is('flood')) return;
    const results = is('new-only')
      ? {
          'server/discover': { ...complete, supportedVersions: ['2026-07-28'], capabilities, serverInfo },
          'tools/list': { ...complete, tools },
        }
      : {
          initialize: { protocolVersion: params?.protocolVersion, capabilities, serverInfo },
          'tools/list': !is('no-list') && { tools },
        };
    const answer = results[method]
      ? { result: results[method] }
      : { error: { code: -32601, message: 'Method not found' } };
    stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...answer })}\n`);
  });
