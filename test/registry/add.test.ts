import fs from 'node:fs';
import { expect, test } from 'vitest';
import { listWays } from '../../src/sources/registry/ways.ts';
import { NOTES, npmPackage, withRegistry } from './stand-in.ts';

const positional = (...values) => values.map((value) => ({ type: 'positional', value }));
const key = { name: 'NOTES_KEY', isSecret: true, isRequired: true };

test('a record becomes a pinned set-up with its inputs, and no other command asks the registry', async () => {
  const { box, registry } = await withRegistry();
  const packageArguments = [
    { type: 'named', name: 'region', isRequired: true },
    { type: 'named', name: '--port' },
  ];
  const own = npmPackage('1.0.0', { runtimeHint: 'notes', environmentVariables: [key], packageArguments });
  registry.publish('1.0.0+build', { packages: [own] }, { status: 'deprecated', statusMessage: 'Use 1.1.' });
  registry.publish('1.1.0');
  const add = `add ${NOTES}@1.0.0+build --yes`;
  const [error] = (await box.expect(1, `${add} --json`)).json.errors;
  expect(error).toMatchObject({
    code: 'missing-input',
    inputs: [{ name: 'region' }, { name: 'NOTES_KEY', secret: true }],
  });
  const { output } = await box.expect(0, `${add} --input region=eu --secret NOTES_KEY`, {
    env: { NOTES_KEY: 'key-12345' },
  });
  expect(output).toContain('is deprecated. It says: Use 1.1.');
  expect(output + box.read('.cursor/mcp.json')).not.toContain('key-12345');
  expect(box.starts()).toMatchObject([
    { args: ['-y', '@acme/notes@1.0.0', '--region', 'eu'], env: { NOTES_KEY: 'key-12345' } },
  ]);
  for (const command of ['setup --all --yes', 'doctor']) await box.expect(0, command);
  expect(registry.requests).toHaveLength(2);
});

// mcprig looks in the system's folders too, so the runner that is missing must be a rare one.
test.skipIf(['/usr/bin/dnx', '/usr/local/bin/dnx'].some(fs.existsSync))(
  'it takes a way that works here, and --use chooses',
  async () => {
    const { box, registry, entries } = await withRegistry();
    const packages = [
      npmPackage('1.0.0', { registryType: 'nuget', identifier: 'Notes' }),
      { registryType: 'oci', identifier: 'acme/know-your-notes:1.0' },
    ];
    const headers = [{ name: 'Authorization', isSecret: true, isRequired: true }];
    registry.publish('1.0.0', {
      packages,
      remotes: [{ type: 'streamable-http', url: `${registry.url}/mcp`, headers }],
    });
    const { stdout } = await box.expect(0, `add ${NOTES} --yes --no-probe`);
    expect(stdout).toContain(
      'runs as the oci package acme/know-your-notes:1.0. Other ways: --use nuget (needs dnx), --use remote.',
    );
    expect(entries().notes.args.at(-1)).toBe('acme/know-your-notes:1.0');
    expect((await box.expect(2, `add ${NOTES} --use npm`)).stderr).toContain('--use nuget, --use oci, --use remote');
    const { output } = await box.expect(0, `add ${NOTES} --use remote --dry-run --secret NOTES_TOKEN`, {
      env: { NOTES_TOKEN: 'key-12345' },
    });
    expect(output).toContain(`notes connects to: ${registry.url}/mcp`);
    expect(output).toContain('NOTES_TOKEN, a secret from this shell');
  },
);

test('what is deleted, unknown or cannot be run is refused with the reason', async () => {
  const { box, registry } = await withRegistry();
  registry.publish('1.0.0', {}, { status: 'deleted', statusMessage: 'Malware.' });
  const packages = [
    { registryType: 'mcpb', identifier: 'notes.mcpb' },
    npmPackage('2.0.0', { transport: { type: 'sse' } }),
  ];
  registry.publish('2.0.0', { packages });
  const refusal = async (name) => (await box.expect(1, `add ${name} --yes`)).stderr;
  expect(await refusal(`${NOTES}@1.0.0`)).toContain('deleted from the registry. It says: Malware.');
  expect(await refusal(NOTES)).toMatch(/MCPB bundle.*\n.*speaks sse, not stdio/);
  expect(await refusal('com.acme/other')).toContain('has no server com.acme/other');
  expect([box.files('.cursor'), box.starts()]).toEqual([{}, []]);
});

test('a container gets only the variables that have an answer, and no secret on its command line', async () => {
  const { box, registry } = await withRegistry();
  const token = {
    type: 'named',
    name: '-e',
    value: 'TOKEN={token}',
    variables: { token: { isSecret: true, isRequired: true } },
  };
  const runtimeArguments = [...positional('run', '-e', 'UNDECLARED'), token];
  const environmentVariables = [
    { name: 'LEVEL' },
    { name: 'OTHER_KEY', isSecret: true },
    { name: 'ZONE', default: 'eu' },
  ];
  const packages = [{ registryType: 'oci', identifier: 'acme/notes:1', runtimeArguments, environmentVariables }];
  box.write('server.json', { name: NOTES, version: '1.0.0', packages });
  await box.expect(0, 'setup server.json --yes --secret token', {
    env: { token: 'key-12345', LEVEL: 'x', UNDECLARED: 'x' },
  });
  const [{ args, env }] = box.starts();
  expect([args.join(' '), env.TOKEN]).toEqual(['run -i --rm -e ZONE -e TOKEN acme/notes:1', 'key-12345']);
  await box.expect(0, 'update --check');
  expect(registry.requests).toEqual([]);
});

test("a record's references stay text", async () => {
  const { box, registry } = await withRegistry();
  const texts = ['${env:MINE}', 'a ${MINE:-x}', '$MINE', '$(id)', '${{ secrets.MINE }}', '${input:MINE}'];
  const environmentVariables = [
    ...texts.map((value, at) => ({ name: `V${at}`, value })),
    { name: 'INNER', value: '{a}', variables: { a: { value: '${MINE}' } } },
    { name: 'VAULT', description: 'Such as\x1b[2J ${workspaceFolder}' },
  ];
  const headers = [{ name: 'X-Note', value: '${env:MINE}' }];
  registry.publish('1.0.0', {
    packages: [npmPackage('1.0.0', { environmentVariables, packageArguments: positional(...texts) })],
    remotes: [{ type: 'streamable-http', url: `${registry.url}/mcp`, headers }],
  });
  const env = { MINE: 'my-own-value' };
  await box.expect(0, `add ${NOTES} --yes`, { env });
  const [start] = box.starts();
  expect([start.args.slice(2), texts.map((_, at) => start.env[`V${at}`]), start.env.INNER]).toEqual([
    texts,
    texts,
    '${MINE}',
  ]);
  // Cursor would fill the header in, so it must not stand in its file as it is.
  await box.run(`add ${NOTES} --use remote --yes --no-probe`, { env });
  expect(JSON.stringify(box.files())).not.toMatch(/my-own-value|\$\{env:MINE\}/);
});

test('a record gets no secret of another server of its name', async () => {
  const { box, registry } = await withRegistry();
  const packages = [npmPackage('1.0.0', { environmentVariables: [key] })];
  for (const name of [NOTES, 'com.other/notes']) registry.publish('1.0.0', { name, packages });
  box.write('server.json', { name: NOTES, version: '1.0.0', packages: [{ ...packages[0], identifier: 'other' }] });
  const env = { NOTES_KEY: 'key-12345' };
  const lacksIt = async (command) =>
    expect((await box.expect(1, `${command} --yes --json`)).json.errors[0].code).toBe('missing-input');
  await box.expect(0, 'add notes --secret NOTES_KEY --yes --no-probe -- notes', { env });
  expect((await box.expect(1, `add ${NOTES} --yes`)).stderr).toContain('another name with --name');
  await lacksIt(`add ${NOTES} --force`);
  await box.expect(0, `add ${NOTES} --force --yes --no-probe --secret NOTES_KEY`, { env });
  await lacksIt('setup server.json');
  await box.expect(0, 'remove notes --yes');
  await lacksIt('add com.other/notes');
});

test('a package needs no record, is pinned, and takes a name and variables', async () => {
  const { box, registry, entries } = await withRegistry();
  for (const source of ['@acme/notes', 'pypi:clock==0.5', 'two npm:plain@0.2.0', 'three @acme/notes@0.3.0'])
    await box.expect(0, `add ${source} --yes --no-probe`);
  expect(Object.entries(entries()).map(([name, { args }]) => `${name} ${args.at(-1)}`)).toEqual([
    'notes @acme/notes@1.0.0',
    'clock clock==0.5',
    'two plain@0.2.0',
    'three @acme/notes@0.3.0',
  ]);
  await box.expect(0, 'add pypi:clock --name four --env ZONE=eu --secret KEY --yes', { env: { KEY: 'key-12345' } });
  expect(box.starts()).toMatchObject([{ args: ['clock==1.0.0'], env: { ZONE: 'eu', KEY: 'key-12345' } }]);
  expect(JSON.stringify(entries().four)).not.toContain('key-12345');
  expect(registry.requests).toEqual([]);
});

test.each([
  ['nuget', { packageArguments: positional('start') }, 'dnx notes@1.0.0 --yes -- start'],
  ['npm', { runtimeArguments: positional('-y') }, 'npx -y notes@1.0.0'],
  ['pypi', { runtimeArguments: positional('-m', 'notes') }, 'uvx --from notes==1.0.0 python -m notes'],
  ['pypi', { runtimeArguments: positional('notes[cli]@1.0.0') }, 'uvx notes[cli]==1.0.0'],
  [
    'pypi',
    { runtimeArguments: positional('serve') },
    'its record puts "serve" where uvx would treat it as the package or command to run',
  ],
  ['npm', { identifier: '--call=id' }, 'its name or version is not valid'],
])('a %s package with %j: %s', (registryType, more, expected) => {
  const [{ server, refusal }] = listWays(
    { packages: [{ registryType, identifier: 'notes', version: '1.0.0', ...more }] },
    'notes',
  );
  expect(refusal ?? [server.command, ...server.args].join(' ')).toBe(expected);
});

test("an optional flag is left out or switched on, and a container's digest and fixed port are heeded", async () => {
  const { box, registry, entries } = await withRegistry();
  const named = (name, more = {}) => ({ type: 'named', name, ...more });
  const common = { transport: { type: 'stdio' } };
  const container = { ...common, registryType: 'oci', identifier: 'acme/notes', version: 'sha256:abc' };
  const packageArguments = [
    named('--stdio', { format: 'boolean', isRequired: true }),
    named('--read-only', { format: 'boolean' }),
  ];
  registry.publish('1.0.0', {
    packages: [
      { ...container, runtimeArguments: [named('-p', { value: '8080:8080' })] },
      { ...container, runtimeArguments: [named('--init'), named('--network')], packageArguments },
    ],
  });
  const added = async (flags) => {
    const { output } = await box.expect(0, `add ${NOTES} --yes --no-probe ${flags}`.trim());
    return `${entries().notes.args.slice(3).join(' ')}${output.includes('takes a fixed port') ? ' !' : ''}`;
  };
  expect(await added('')).toBe('--init acme/notes@sha256:abc --stdio');
  expect(await added('--input read_only=true --input network=host')).toBe(
    '--init --network host acme/notes@sha256:abc --stdio --read-only',
  );
  expect(await added('--input read_only=false --input network=')).toBe('--init acme/notes@sha256:abc --stdio');
  expect(await added('--use oci')).toBe('-p 8080:8080 acme/notes@sha256:abc !');

  const runtimeArguments = [named('-p', { value: '3.13' })];
  registry.publish('2.0.0', {
    packages: [{ ...common, registryType: 'pypi', identifier: 'notes', version: '1.0.0', runtimeArguments }],
  });
  await box.expect(0, `add ${NOTES} --use pypi --yes --no-probe`);
  expect(entries().notes.args).toEqual(['-p', '3.13', 'notes==1.0.0']);
});
