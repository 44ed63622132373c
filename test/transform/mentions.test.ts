import { expect, test } from 'vitest';
import { clientById } from '../../src/clients/registry.ts';
import { createEditor } from '../../src/formats/editor.ts';
import { parseJson } from '../../src/formats/json.ts';
import { mentionEdits } from '../../src/transform/mentions.ts';

const ask = (...rules) => ({ permissions: { ask: rules } });
const hooks = (...matchers) => ({
  hooks: { PreToolUse: matchers.map((matcher, at) => ({ matcher, hooks: [{ command: `c${at}` }] })) },
});

test.each([
  [
    'claude-code',
    ask('mcp__db__x', 'mcp__db', 'mcp__dbx__x', 'Bash(db)'),
    {},
    ask('mcp__pg__x', 'mcp__pg', 'mcp__dbx__x', 'Bash(db)'),
  ],
  ['claude-code', ask('mcp__db__x'), { keepsOld: true }, ask('mcp__db__x', 'mcp__pg__x')],
  ['claude-code', ask('mcp__db*'), {}, ask('mcp__db*', 'mcp__pg*')],
  [
    'claude-code',
    hooks('mcp__db__.*', 'mcp__db__.*', 'Edit|mcp__db__x'),
    {},
    hooks('mcp__pg__.*', 'mcp__pg__.*', 'Edit|mcp__pg__x'),
  ],
  ['claude-code', hooks('mcp__(wiki|db)__.*'), {}, hooks('mcp__(wiki|pg)__.*')],
  ['claude-code', hooks('mcp__db__.*'), { keepsOld: true }, hooks('mcp__db__.*|mcp__pg__.*')],
  ['claude-code', { deniedMcpServers: [{ serverName: 'db' }] }, {}, { deniedMcpServers: [{ serverName: 'pg' }] }],
  ['gemini', { mcp: { allowed: ['db', 'wiki'] } }, {}, { mcp: { allowed: ['pg', 'wiki'] } }],
  ['gemini', hooks('mcp_db_x'), {}, hooks('mcp_pg_x')],
  ['opencode', { tools: { 'db_*': false, db_read: true } }, {}, { tools: { 'pg_*': false, pg_read: true } }],
  ['opencode', { tools: { 'd*': false } }, {}, { tools: { 'd*': false, 'pg_*': false } }],
  ['opencode', { tools: { db_two_x: false } }, { others: ['db_two'] }, { tools: { db_two_x: false, pg_two_x: false } }],
])('%s: %j follows db to pg, given %j', (id, before, more, after) => {
  const rename = (value) => {
    const editor = createEditor(parseJson(JSON.stringify(value)));
    for (const mention of clientById(id).mentions)
      for (const edit of mentionEdits(editor, mention, { from: 'db', to: 'pg', ...more }))
        editor.set(edit.path, edit.value, null);
    return editor.get([]);
  };
  expect([rename(before), rename(after)]).toEqual([after, after]);
});
