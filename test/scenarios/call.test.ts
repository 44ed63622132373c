import { describe, expect, test } from 'vitest';
import { convertArguments } from '../../src/commands/call-arguments.ts';
import { everything, front, guarded } from '../remote/servers.ts';
import { machine } from '../support/in-process.ts';

const KEY = 'sk-live-0123456789abcdef';
const [CURSOR, GEMINI] = ['.cursor/mcp.json', '.gemini/settings.json'];
const inputSchema = {
  type: 'object',
  required: [],
  $defs: { Order: { enum: ['newest', 'oldest'] } },
  properties: {
    do: { type: 'string' },
    text: { type: 'string' },
    limit: { anyOf: [{ type: 'integer' }, { type: 'null' }] },
    exact: { type: 'boolean' },
    order: { $ref: '#/$defs/Order' },
    ids: { type: 'array', items: { type: 'number' } },
    tags: { type: 'array', items: { type: 'string' } },
    filter: { type: 'object' },
    any: {},
  },
};
const calls = (box) =>
  box.exists('../calls')
    ? box
        .read('../calls')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
    : [];

async function withNotes(env = '', folders = ['.cursor']) {
  const box = machine(folders);
  const tools = box.write('tools.json', [
    { name: 'search', inputSchema },
    { name: 'erase', inputSchema: { ...inputSchema, required: ['ids'] } },
  ]);
  await box.expect(0, `add notes --secret API_KEY --env TOOLS=${tools} ${env}--yes --no-probe -- notes`, {
    env: { API_KEY: KEY },
  });
  return box;
}

test("values get the schema's types, text stays text, and the server gets its stored secret", async () => {
  const box = await withNotes();
  const words = [
    'text=007',
    'limit=5',
    'exact=true',
    'order=newest',
    'ids=1',
    'ids=2.5',
    'tags=a,b',
    'filter={"a":1}',
    'any=[1]',
  ];
  const { stdout } = await box.expect(0, ['call', 'notes', 'search', ...words]);
  expect(JSON.parse(stdout)).toEqual({
    text: '007',
    limit: 5,
    exact: true,
    order: 'newest',
    ids: [1, 2.5],
    tags: ['a,b'],
    filter: { a: 1 },
    any: [1],
  });
  expect(box.starts()).toMatchObject([{ env: { API_KEY: KEY } }]);
  const { result } = (await box.expect(0, ['call', 'notes', 'search', '{"limit": null}', '--json'])).json;
  expect(result.content).toEqual([{ type: 'text', text: '{"limit":null}' }]);
});

test('a slip is told with a suggestion, and nothing is called', async () => {
  const box = await withNotes();
  const slips = {
    'notse search': 'Did you mean "notes"?',
    'notes serach': 'Did you mean "search"?',
    'notes search limt=5': 'Did you mean "limit"?',
    'notes search {"limt":5}': 'Did you mean "limit"?',
    'notes search order=newst': 'Did you mean "newest"?',
    'notes search limit=1.5': 'not of the type integer or null',
    'notes search limit=12345678901234567890': 'not of the type integer or null',
    'notes search text=a text=b': 'text is given twice',
    'notes search deploy': 'KEY=VALUE',
    'notes search {text:1}': 'not one JSON object',
    'notes erase': 'erase needs ids',
  };
  for (const [words, message] of Object.entries(slips))
    expect((await box.expect(2, `call ${words}`)).stderr, words).toContain(message);
  expect(calls(box)).toEqual([]);
});

test('a key that the schema allows by a pattern is passed on', () => {
  const inputSchema = { properties: { a: {} }, patternProperties: { '^x-': {} }, additionalProperties: false };
  expect(convertArguments({ name: 't', inputSchema }, { json: { 'x-1': 1 } })).toEqual({ 'x-1': 1 });
});

test.each(['', '--env MODE=new-only '])('a call that goes wrong exits 1 and is never repeated (%s)', async (env) => {
  const box = await withNotes(env);
  expect((await box.expect(1, 'call notes search do=fail')).stdout).toBe('{"do":"fail"}\n');
  for (const how of ['crash', 'refuse', 'hang --timeout 5'])
    expect((await box.expect(1, `call notes search do=${how}`)).stderr).toContain('sent once');
  expect(calls(box).map((call) => call.arguments.do)).toEqual(['fail', 'crash', 'refuse', 'hang']);
});

test('its output has no secret, cannot steer a terminal, and is cut', async () => {
  const box = await withNotes();
  expect((await box.expect(0, 'call notes search do=leak')).stdout).toBe('key ***!\n');
  expect((await box.expect(0, 'call notes search do=leak --json')).stdout).not.toContain(KEY);
  const { stdout, stderr } = await box.expect(0, 'call notes search do=flood');
  expect([stdout.length, stderr]).toEqual([65_537, expect.stringContaining('is truncated')]);
});

test('it obeys filters and switches, and does not choose between servers that differ', async () => {
  const box = await withNotes('', ['.codex', '.gemini']);
  await box.expect(0, 'edit notes --client gemini --deny-tool search --yes --no-probe');
  expect((await box.expect(1, 'call notes search')).stderr).toContain('add --client codex');
  await box.expect(0, 'call notes erase ids=1');
  await box.expect(0, 'edit notes --client gemini --yes --no-probe -- notes staging');
  expect((await box.expect(2, 'call notes erase ids=2')).stderr).toContain('Choose one with --client');
  await box.expect(0, 'disable notes --yes');
  await box.expect(1, 'call notes erase ids=3');
  expect(calls(box).map((call) => call.arguments.ids)).toEqual([[1]]);
});

describe('a remote server', () => {
  const [streamable, sse] = [everything(), everything('sse')];

  test('is called, and what is not text is named', async () => {
    const box = machine();
    box.write(CURSOR, { mcpServers: { all: { url: (await front(streamable)).url } } });
    expect((await box.expect(0, 'call all get-sum a=2 b=3')).stdout).toContain('5');
    expect((await box.expect(0, 'call all get-tiny-image')).stdout).toMatch(/\[image, image\/png, \d+ bytes\]/);
  });

  test('gets its stored key', async () => {
    const [box, server] = [machine(), await guarded(KEY)];
    await box.expect(0, ['add', 'a', server.url, '--header', `Authorization=Bearer ${KEY}`, '--yes']);
    expect((await box.expect(0, 'tools a --json')).json.servers[0].tools.length).toBeGreaterThan(0);
  });

  test('that speaks only SSE is good as "http" for a client that tries both', async () => {
    const box = machine([]);
    const { url } = await front((request, response) =>
      sse({ ...request, url: request.url.replace('/mcp', '/sse') }, response),
    );
    for (const file of ['.claude.json', GEMINI]) box.write(file, { mcpServers: { a: { type: 'http', url } } });
    const { checks } = (await box.expect(1, 'doctor --probe-mcp --json')).json;
    expect(checks.filter(({ name }) => name.endsWith(': probe')).map(({ status }) => status)).toEqual(['ok', 'fail']);
  });
});
