import { execFile, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import which from 'which';
import { root } from '../support/sandbox.ts';

/** Something that .ci/tools put in the project's cache. */
export function tool(name) {
  const file = path.join(root, '.cache', 'tools', name);
  if (!fs.existsSync(file)) throw new Error(`${file} is missing. Run: .ci/tools`);
  return file;
}

/** Runs a program in the checkout with this shell's environment: for build tools, never for mcprig. */
export function inCheckout(command, args, env = {}) {
  return new Promise((resolve) => {
    execFile(command, args, { cwd: root, env: { ...process.env, ...env } }, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, output: stdout + stderr }),
    );
  });
}

export const buildRelease = (args, env?) => inCheckout(process.execPath, ['scripts/release/main.ts', ...args], env);

/** Runs a shell line in a terminal, and types each answer once its question has appeared. */
export function inTerminal(box, line, dialogue = []) {
  const child = spawn(which.sync('script'), ['-qec', `stty cols 120 rows 40; ${line}`, '/dev/null'], {
    cwd: box.home,
    env: { ...box.env, TERM: 'xterm' },
  });
  const pending = [...dialogue];
  let output = '';
  let answered = 0;
  child.stdout.setEncoding('utf8').on('data', (chunk) => {
    output += chunk;
    if (!pending[0]?.[0].test(output.slice(answered))) return;
    answered = output.length;
    child.stdin.write(pending.shift()[1]);
  });
  return new Promise((resolve) => child.on('close', (code) => resolve({ code, output, unasked: pending.length })));
}

export function powershell(box, args, env = {}) {
  const quiet = { POWERSHELL_TELEMETRY_OPTOUT: '1', POWERSHELL_UPDATECHECK: 'Off' };
  const dotnet = { DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1' };
  return box.start(tool('conda/powershell/pwsh'), ['-NoProfile', ...args], { env: { ...quiet, ...dotnet, ...env } })
    .done;
}
