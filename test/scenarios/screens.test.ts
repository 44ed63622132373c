// The exact output of the main flows, in a terminal of 80 columns.
import { describe, expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';
import { hasTerminal, screenAfter } from '../support/terminal.ts';

const ten = [
  '.claude',
  '.codex',
  '.gemini',
  '.cursor',
  '.config/Code/User',
  '.config/opencode',
  '.qwen',
  '.factory',
  '.kiro/settings',
  '.config/zed',
];

describe.runIf(hasTerminal)('at 80 columns', () => {
  test('the first setup, and the check after it', async () => {
    const box = machine(['.codex']);
    const wiki = { command: 'notes', env: { API_KEY: 'sk-live-0123456789abcdef' } };
    box.write('.claude.json', { mcpServers: { wiki } });
    box.write('.cursor/mcp.json', { mcpServers: { wiki, gone: { command: 'gone' } } });
    expect(await screenAfter(box, 'setup --yes')).toMatchInlineSnapshot(`
      "      claude-code  codex  cursor
      gone  ·            ·      ✖
      wiki  !            ·      !

      · missing  ! warning  ✖ broken

      # adopts wiki into ~/.config/mcprig/mcprig.json
      + add the secret API_KEY of wiki
      ~ merge wiki: Claude Code, Cursor
      ~ update the machine's file: wiki
      # wiki runs: /bin/notes
      #   with API_KEY, a secret from the entry

      ✔ wiki answered in N ms with 2 tools
      ✔ wiki: merged into Claude Code, Cursor
      ✔ the secret API_KEY of wiki: stored privately
      ✔ Updated the machine's file for wiki.
      ! Cursor: gone is left as it is: its launcher "gone" was not found on PATH. See:
        mcprig doctor gone --probe-mcp
      → Restart Claude Code, Cursor.
      → To give every client every server, run: mcprig sync

      The rest is done. Some findings need your decision; see above.
      "
    `);
    expect(await screenAfter(box, 'setup --check')).toMatchInlineSnapshot(`
      "✔ Up to date: Claude Code, Cursor
      · Added by hand, and not in the machine's file: gone. To add them, run:
        mcprig setup --adopt

      Everything matches.
      "
    `);
  });

  test('add, disable, enable and remove in ten clients', async () => {
    const box = machine(ten);
    for (const name of ['a', 'b']) await box.expect(0, `add ${name} --yes --no-probe -- notes`);
    expect(await screenAfter(box, 'add c --yes -- notes')).toMatchInlineSnapshot(`
      "Clients: Claude Code, Codex, Gemini CLI, Cursor, VS Code, opencode, Qwen Code,
      Factory Droid, Zed, Kiro

      + add c: Claude Code, Codex, Gemini CLI, Cursor, VS Code, opencode, Qwen Code,
        Factory Droid, Zed, Kiro
      ~ update the machine's file: c
      # c runs: /bin/notes

      ✔ c answered in N ms with 2 tools
      ✔ c: added to 10 clients
      ✔ Updated the machine's file for c.
      → Restart those clients.

      Done: 10 clients changed. To revert: mcprig undo
      "
    `);
    expect(await screenAfter(box, 'disable a b c --yes')).toMatchInlineSnapshot(`
      "~ switch off a, b, c: Claude Code, Codex, Gemini CLI, Cursor, VS Code, opencode,
        Qwen Code, Factory Droid, Zed, Kiro
      ~ update the machine's file: a, b, c

      ✔ a, b, c: switched off in 10 clients
      ✔ Updated the machine's file for a, b, c.
      → Restart those clients.

      Done: 10 clients changed. To revert: mcprig undo
      "
    `);
    expect(await screenAfter(box, 'enable --only a --yes')).toMatchInlineSnapshot(`
      "~ switch on a: Claude Code, Codex, Gemini CLI, Cursor, VS Code, opencode, Qwen
        Code, Factory Droid, Zed, Kiro
      ~ update the machine's file: a

      ✔ a answered in N ms with 2 tools
      ✔ a: switched on in 10 clients
      ✔ Updated the machine's file for a.
      → Restart those clients.

      Done: 10 clients changed. To revert: mcprig undo
      "
    `);
    expect(await screenAfter(box, 'rm a --yes')).toMatchInlineSnapshot(`
      "- remove a: Claude Code, Codex, Gemini CLI, Cursor, VS Code, opencode, Qwen
        Code, Factory Droid, Zed, Kiro
      ~ update the machine's file: a

      ✔ a: removed from 10 clients
      ✔ Updated the machine's file for a.
      → Restart those clients.

      Done: 10 clients changed. To revert: mcprig undo
      "
    `);
  });

  test('the first page of help', async () => {
    expect(await screenAfter(machine(), '--help')).toMatchInlineSnapshot(`
      "Usage: mcprig COMMAND [--help], or mcprig --version
      Wires MCP servers into every AI client here, and proves that they start.

        setup    Set this machine up, or check that it still is
        add      Set up a server, a skill, a plugin, or what you paste
        list     Show the servers in every client, whoever installed them
        edit     Change a server's command, URL, variables, tools or name
        enable   Switch a server on again
        disable  Switch a server off, and keep its entry
        remove   Remove a server, or everything that a manifest set up
        sync     Give each client the servers that the others have
        update   Move pinned servers, skills and packs to their newest versions
        doctor   Say why a server does not start, or repair it
        undo     Undo the last change; repeat to go further back

      More: search, init, eject, secret, login, logout, show, history, migrate,
      export, snippet, tools, call, logs, memory, pack, run, bridge, self, completions

      Examples:
        mcprig setup
        mcprig add fetch -- uvx mcp-server-fetch
        mcprig setup --check
      "
    `);
  });
});

test('file names and routes are shown with --verbose', async () => {
  const { stdout } = await machine().expect(0, 'add a --yes --no-probe --verbose -- notes');
  expect(stdout).toContain('Cursor: added a in ~/.cursor/mcp.json (file edit)');
});
