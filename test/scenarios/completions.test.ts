// test/platforms has zsh and fish.
import { expect, test } from 'vitest';
import { machine } from '../support/machine.ts';
import { binary } from '../support/sandbox.ts';

test("bash completes commands, flags, client ids and servers, and runs nothing in a server's name", async () => {
  const box = machine([]);
  box.link(binary, `${box.bin}/mcprig`);
  box.write('.cursor/mcp.json', { mcpServers: { notes: { command: 'notes' }, '$(>ran)': { command: 'notes' } } });
  box.write('completion.bash', (await box.expect(0, 'completions bash')).stdout);
  const complete = async (line) => {
    const script = 'source completion.bash; COMP_WORDS=(mcprig "$@"); COMP_CWORD=$#; _mcprig; echo "${COMPREPLY[@]}"';
    return (await box.start('/bin/bash', ['-c', script, 'bash', ...line.split(' ')]).done).stdout.trim();
  };
  const offers = {
    mig: 'migrate',
    se: 'setup search secret self',
    'migrate apply --pl': '--plan',
    'setup --client clau': 'claude-code claude-desktop',
    'sync --from cur': 'cursor',
    'disable n': 'notes',
    'secret set n': 'notes',
    'add n': '',
  };
  for (const [line, offered] of Object.entries(offers)) expect(await complete(line), line).toBe(offered);
  expect(box.exists('ran')).toBe(false);
});
