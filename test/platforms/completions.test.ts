import { expect, test } from 'vitest';
import which from 'which';
import { machine } from '../support/machine.ts';
import { binary } from '../support/sandbox.ts';

// zsh completes only in its line editor, so a stand-in for `compadd` prints what would be offered.
const scripts = {
  fish: (line) => `source completion; complete -C '${line}'`,
  zsh: (line) =>
    `autoload -U compinit; compinit -u -D; source ./completion; compadd() { print -l $@ }; words=(${line} ''); CURRENT=$#words; $_comps[mcprig]`,
};

test.each(Object.keys(scripts))('%s completes commands, subcommands, client ids and servers', async (shell) => {
  const box = machine([]);
  box.link(binary, `${box.bin}/mcprig`);
  box.write('.cursor/mcp.json', { mcpServers: { notes: { command: 'notes' } } });
  box.write('completion', (await box.expect(0, `completions ${shell}`)).stdout);
  const offered = async (line) => (await box.start(which.sync(shell), ['-c', scripts[shell](line)]).done).stdout;
  expect(await offered('mcprig ')).toMatch(/^doctor\b/m);
  expect(await offered('mcprig migrate ')).toMatch(/^apply\b/m);
  expect(await offered('mcprig setup --client ')).toMatch(/^claude-code\b/m);
  expect(await offered('mcprig disable ')).toMatch(/^notes\b/m);
});
