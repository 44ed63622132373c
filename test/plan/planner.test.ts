// The planner, called directly: a manifest, files and receipts in; steps and diagnostics out.
import { describe, expect, test } from 'vitest';
import { clientById } from '../../src/clients/registry.ts';
import { shortId } from '../../src/formats/ids.ts';
import { parseJson } from '../../src/formats/json.ts';
import { parseToml } from '../../src/formats/toml.ts';
import { parseYaml } from '../../src/formats/yaml.ts';
import { createContext } from '../../src/inventory/context.ts';
import { collectClaims } from '../../src/plan/claims.ts';
import { decideUnwanted, decideWanted } from '../../src/plan/decide.ts';
import { perform, render, startDraft } from '../../src/plan/draft.ts';
import { planFor } from '../../src/plan/reconcile.ts';
import { requestsFor } from '../../src/resolve/requests.ts';
import { forClients, resolveSetup } from '../../src/resolve/resolve.ts';
import { loadedFrom } from '../../src/sources/load.ts';
import { machine } from '../support/machine.ts';

const owner = { setup: 's', client: 'cursor' };
const target = { kind: 'server', name: 'a', place: { file: '/f', format: 'json' }, path: ['a'] };
const entry = (version, more = {}) => ({ command: 'notes', args: [version], ...more });
const against = (found, more = {}) => ({
  tree: parseJson(JSON.stringify({ a: found })),
  overwrites: false,
  peers: [],
  firstStep: () => undefined,
  ...more,
});
const receiptOf = (value, more = {}) => value && { ...target, value, owners: [owner], ...more };

describe('for a value that is wanted', () => {
  test.each([
    ['nothing is there', undefined, undefined, 'user', 'add'],
    ['it is there', entry('v2'), entry('v2'), 'user', 'keep'],
    ['what mcprig wrote is there', entry('v1'), entry('v1'), 'user', 'update'],
    ["someone else's entry is there", entry('v1'), undefined, 'user', 'adopt'],
    ['someone has made the same change', entry('v2'), entry('v1'), 'user', 'keep'],
    ['the user has changed it', entry('mine'), entry('v1'), 'user', 'edited'],
    ["the user has changed it in a team's file", entry('mine'), entry('v1'), 'project', 'update'],
    ['the user has added a variable', entry('v1', { env: { A: '1' } }), entry('v1'), 'user', 'update'],
  ])('when %s', (_, found, written, scope, action) => {
    const claim = { ...target, value: entry('v2'), owner, setup: { scope } };
    const step = decideWanted(claim, receiptOf(written), [owner], against(found));
    expect([step.action, step.edits.length > 0]).toEqual([action, !['keep', 'edited'].includes(action)]);
    expect(step.after).toEqual(action === 'edited' ? found : { ...found, ...entry('v2') });
  });
});

describe('for a value that has lost its owner', () => {
  const adopted = { adopted: true, run: '1' };
  const firstStep = () => ({ step: { before: entry('mine'), after: entry('v1'), edits: [] }, patches: [] });
  test.each([
    ['it is as written', entry('v1'), {}, {}, 'remove', undefined],
    ['the client has added its own keys', entry('v1', { disabled: false, env: {} }), {}, {}, 'remove', undefined],
    ['the user has added a variable', entry('v1', { env: { A: '1' } }), {}, {}, 'edited', 'added'],
    ['the user has changed it', entry('mine'), {}, {}, 'edited', 'changed'],
    ['the user has changed it, and insists', entry('mine'), {}, { overwrites: true }, 'remove', undefined],
    ['it was adopted', entry('v1'), adopted, { firstStep }, 'restore', undefined],
    ['it was adopted, and the journal is lost', entry('v1'), adopted, {}, 'edited', 'lost-journal'],
  ])('when %s', (_, found, receipt, context, action, cause) => {
    const step = decideUnwanted(receiptOf(entry('v1'), receipt), true, against(found, context));
    expect([step.action, step.handEdits?.cause]).toEqual([action, cause]);
  });
});

test('a client whose file is broken gets a diagnostic, the others get steps, and nothing is written', async () => {
  const box = machine([]);
  box.write('.gemini/settings.json', '{ "mcpServers": ');
  const before = box.files();
  const host = { platform: 'linux', env: box.env, home: box.home, cwd: box.home, self: { executable: '/bin/mcprig' } };
  const context = createContext(host, { mode: 'dry-run', clients: [], skipClients: [], permissions: [] });
  const manifest = {
    name: 'm',
    mcpServers: { a: { command: 'notes' }, b: { url: 'https://h/mcp' } },
    allowTools: { a: ['search'] },
  };
  const [request] = requestsFor(
    context,
    loadedFrom(host, { manifest, style: 'manifest', diagnostics: [] }, box.home),
  ).value;
  const resolved = resolveSetup(
    context,
    forClients(request, ['codex', 'gemini', 'claude-desktop'].map(clientById)),
  ).value;
  const claims = await collectClaims(context, resolved);
  const plan = await planFor(context, 'setup', claims.diagnostics, () => ({ claims: claims.value }));

  expect(claims.diagnostics.map(({ level, code, subject }) => `${level} ${code} ${subject.client}`)).toEqual([
    'error invalid-file gemini',
    'skip unsupported claude-desktop',
  ]);
  expect(plan.steps.map(({ action, name, clients }) => `${action} ${name} ${clients}`)).toEqual([
    'add a codex',
    'add b codex',
    'add a/search codex',
    'add a claude-desktop',
    'add b claude-desktop',
  ]);
  expect(box.files()).toEqual(before);
});

test.each([
  ['JSON', parseJson, '{\n  "servers": {\n    "mine": { "command": "x" }\n  }\n}\n'],
  ['TOML', parseToml, '[servers.mine]\ncommand = "x"\n'],
  ['YAML', parseYaml, 'servers:\n  mine:\n    command: x\n'],
])('200 new entries in a %s file take one confirming parse', (_, parser, text) => {
  let parses = 0;
  const parse = (source) => ++parses && parser(source);
  const draft = startDraft(
    { place: target.place, bytes: Buffer.from(text), parse, document: parser(text), encoding: 'utf8' },
    undefined,
  );
  for (let at = 0; at < 200; at++) {
    const path = ['servers', `s${at}`];
    perform(draft, { ...target, path, edits: [{ path, after: entry('v1') }] });
  }
  expect([Object.keys(render(draft).document.get(['servers'])).length, parses]).toEqual([201, 1]);
});

test('stored ids are the 64-bit FNV-1a of their parts, folded', () => {
  for (const parts of [[], ['user', null], ['é😀'.repeat(50), { a: 1 }]]) {
    let hash = 0xcbf29ce484222325n;
    for (const byte of Buffer.from(JSON.stringify(parts)))
      hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
    expect(shortId(...parts)).toBe(
      BigInt.asUintN(40, hash ^ (hash >> 24n))
        .toString(16)
        .padStart(10, '0'),
    );
  }
});
