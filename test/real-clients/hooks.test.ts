import { expect, test } from 'vitest';
import { clientById } from '../../src/clients/registry.ts';
import { trustProject } from './support/clients.ts';
import { codexHooks, trustCodexHooks } from './support/codex.ts';
import { machine } from './support/machine.ts';
import { session } from './support/session.ts';
import { witness } from './support/witness.ts';

const awkward = `it's "two words" $(echo run) \`echo run\` $HOME \${HOME} $CLAUDE_PROJECT_DIR back\\slash; é`;
const ownHook = ({ command, args }) => ({
  hooks: { SessionStart: [{ hooks: [{ type: 'command', command: [command, ...args].join(' ') }] }] },
});
const fired = (log) => log.starts().map(({ args }) => args);

function hookManifest(box, log, ...events) {
  return {
    mcpServers: { notes: witness(box, 'server').server() },
    hooks: events.map((event) => ({ event, ...log.hook(event, awkward), timeout: 30 })),
  };
}

test("Claude Code fires our hook with its argument intact, and the user's own before and after removal", async () => {
  const box = machine('claude-code');
  const [ours, theirs] = [witness(box, 'ours'), witness(box, 'theirs')];
  box.write('.claude/settings.json', ownHook(theirs.hook()));

  await box.setup(hookManifest(box, ours, 'session-start'));
  await box.client('claude-code', ['--init-only']);
  await box.mcprig(['remove', '--all']);
  await box.client('claude-code', ['--init-only']);

  expect(fired(ours)).toEqual([['session-start', awkward]]);
  expect(fired(theirs)).toHaveLength(2);
});

test("Codex lists our hook as awaiting trust, and still trusts the user's own", async () => {
  const box = machine('codex');
  box.write('.codex/hooks.json', ownHook(witness(box, 'theirs').hook()));
  await trustCodexHooks(box);
  const theirs = { command: expect.stringContaining('theirs.log'), trustStatus: 'trusted' };
  const ours = { command: expect.stringContaining('ours.log'), trustStatus: 'untrusted', timeoutSec: 30 };

  await box.setup(hookManifest(box, witness(box, 'ours'), 'session-start'));
  expect(await codexHooks(box)).toMatchObject([theirs, ours]);

  await box.mcprig(['remove', '--all']);
  expect(await codexHooks(box)).toMatchObject([theirs]);
});

const events = ['session-start', 'prompt-submit', 'pre-tool', 'post-tool', 'stop', 'session-end'];

test.for(['claude-code', 'codex', 'gemini', 'qwen', 'copilot'])(
  '%s fires our hook at each event with its argument intact, unless the matcher excludes it',
  async (id) => {
    const box = machine(id);
    const log = witness(box);
    // Qwen ends a non-interactive session without that event.
    const expected = events.filter((event) => id !== 'qwen' || event !== 'session-end');
    const manifest = hookManifest(box, log, ...expected);
    manifest.hooks.push({ event: 'pre-tool', matcher: 'another_tool', ...log.hook('unmatched') });

    await box.setup({ ...manifest, allowTools: { notes: ['look_up'] } });
    await trustProject(box, id);
    if (id === 'codex') await trustCodexHooks(box);
    await session(box, id, {
      call: { server: 'notes', tool: 'look_up' },
      flags: id === 'copilot' ? ['--allow-tool=notes'] : [],
    });

    expect([...new Set(fired(log).map(([event]) => event))]).toEqual(expected);
    expect(new Set(fired(log).map(([, argument]) => argument))).toEqual(new Set([awkward]));
  },
);

test.for(['user', 'local'])(
  "a hook at %s scope fires once in Claude Code and once in Copilot, which also reads Claude Code's files",
  async (scope) => {
    const both = ['claude-code', 'copilot'];
    const box = machine(...both);
    const log = witness(box);
    await box.setup(hookManifest(box, log, 'session-start'), ['--scope', scope]);

    for (const id of both) {
      log.forget();
      await trustProject(box, id);
      await session(box, id);
      expect(fired(log), id).toEqual([['session-start', awkward]]);
    }
  },
);

// Gemini compares a lifecycle hook's matcher as exact text.
test('gemini fires a session-start hook whose matcher has alternatives', async () => {
  const box = machine('gemini');
  const log = witness(box);
  const hooks = [{ event: 'session-start', matcher: 'startup|resume', ...log.hook('matched') }];
  await box.setup({ ...hookManifest(box, log), hooks });

  await trustProject(box, 'gemini');
  await session(box, 'gemini');

  expect(fired(log)).toEqual([['matched']]);
});

// mcprig writes this form on Windows only.
test('Claude Code fires a hook that is a program with `args`, with no shell', async () => {
  const box = machine('claude-code');
  const log = witness(box);
  const args = ["it's", 'a & b', '$HOME $(echo run)', 'C:\\a b\\', ''];
  const handler = clientById('claude-code').hooks.handler({ ...log.hook(...args), powershell: false });
  box.write('.claude/settings.json', { hooks: { SessionStart: [{ hooks: [handler] }] } });

  await box.client('claude-code', ['--init-only']);

  expect(fired(log)).toEqual([args]);
});

test("copilot fires a team's hook, which has a line for each shell, once", async () => {
  const box = machine('copilot');
  const log = witness(box);
  const manifest = { clients: ['copilot'], hooks: [{ event: 'session-start', ...log.hook(awkward) }] };
  await box.setup(manifest, ['--scope', 'project']);

  await trustProject(box, 'copilot');
  await session(box, 'copilot');

  expect(fired(log)).toEqual([[awkward]]);
});
