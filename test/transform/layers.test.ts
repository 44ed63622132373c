import { describe, expect, test } from 'vitest';
import { editLayers } from '../../src/transform/layers.ts';

const nothing = { name: 'a', env: {}, secrets: [], unset: [], versions: {} };
const npx = (version, ...more) => ({ command: 'npx', args: ['-y', `p@${version}`, ...more] });
const args = (version) => ({ args: npx(version).args });

/** The server `a` of a manifest and of its overrides, after an edit. */
function edited(servers, edit, views = ['linux']) {
  const texts = servers.map((a) => JSON.stringify({ mcpServers: { a } }));
  return editLayers(texts, { ...nothing, ...edit }, views, 'm').map((text) => JSON.parse(text).mcpServers.a);
}

describe('a new version', () => {
  test.each([
    [
      'leaves an override that has none',
      [npx(1, '--read-only'), { env: { A: '1' } }],
      [npx(2, '--read-only'), { env: { A: '1' } }],
    ],
    ['goes into the override that has it', [npx(1), args(1)], [npx(1), args(2)]],
    [
      "reaches a client's part",
      [{ ...npx(1), clients: { cursor: args(1) } }],
      [{ ...npx(2), clients: { cursor: args(2) } }],
    ],
    [
      'follows into the part of another platform',
      [{ ...npx(1), platforms: { win32: args(1) } }],
      [{ ...npx(2), platforms: { win32: args(2) } }],
    ],
    [
      "goes into this platform's part alone",
      [{ ...npx(1), platforms: { linux: args(1), win32: args(1) } }],
      [{ ...npx(1), platforms: { linux: args(2), win32: args(1) } }],
    ],
  ])('%s', (_, before, after) => {
    expect(edited(before, { versions: { 'p@1': 'p@2' } })).toEqual(after);
  });

  test("goes into both files when the team's entries are updated too", () => {
    expect(edited([npx(1), args(1)], { versions: { 'p@1': 'p@2' } }, [undefined, 'linux'])).toEqual([npx(2), args(2)]);
  });
});

describe('a variable', () => {
  const L = (value) => ({ env: { L: value } });
  test.each([
    ['that is new goes into the base', [{}, { args: [] }], { env: { L: '5' } }, [L('5'), { args: [] }]],
    ['of the overrides stays out of the manifest', [{}, L('1')], { env: { L: '5' } }, [{}, L('5')]],
    [
      "of a client's part changes there, and the others get it",
      [{ clients: { cursor: L('1') } }],
      { env: { L: '5' } },
      [{ ...L('5'), clients: { cursor: L('5') } }],
    ],
    [
      'is taken out of every layer',
      [{ ...L('0'), clients: { cursor: L('1') } }, L('2')],
      { unset: ['L'] },
      [{ clients: { cursor: {} } }, {}],
    ],
    [
      'that becomes a secret keeps only its name',
      [{ clients: { cursor: L('1') } }],
      { secrets: ['L'] },
      [{ secrets: ['L'], clients: { cursor: {} } }],
    ],
    [
      "that is one user's secret does not replace the team's list",
      [{ secrets: ['K'] }, L('1')],
      { secrets: ['L'] },
      [{ secrets: ['K'] }, L('${L}')],
    ],
    [
      "that is the team's secret stays so",
      [{ secrets: ['L'] }, { args: [] }],
      { secrets: ['L'] },
      [{ secrets: ['L'] }, { args: [] }],
    ],
    [
      "that is a new secret joins the user's own list too",
      [{}, { secrets: ['K'] }],
      { secrets: ['L'] },
      [{ secrets: ['L'] }, { secrets: ['K', 'L'] }],
    ],
  ])('%s', (_, before, edit, after) => {
    expect(edited(before, edit)).toEqual(after);
    expect(edited(before, edit, [undefined, 'linux'])).toEqual(after);
  });
});

test('a rename reaches the tables, matchers and settings of both files, and doing it again changes nothing', () => {
  const texts = (name) => [
    `{ "mcpServers": { "${name}": {} /* Why */, "ab": {} }, "denyTools": { "${name}": ["x"] },
       "hooks": [{ "event": "pre-tool", "matcher": "mcp__${name}__.*" }, { "event": "pre-tool", "matcher": "mcp__ab__x" }],
       "settings": { "claude-code": { "permissions": { "ask": ["mcp__${name}__x"] } } } }`,
    `{ "mcpServers": { "${name}": { "env": { "A": "1" } } }, "allowTools": { "${name}": ["y"] } }`,
  ];
  const rename = (given) => editLayers(given, { ...nothing, rename: 'z' }, ['linux'], 'm');
  expect([rename(texts('a')), rename(texts('z'))]).toEqual([texts('z'), texts('z')]);
});
