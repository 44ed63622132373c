// Two ways to make a change to the disk fail. Each gives a function that runs mcprig and logs one line for each change.
import fs from 'node:fs';
import path from 'node:path';
import which from 'which';
import { binary, bundle, root } from './sandbox.ts';

/** Runs the npm bundle, with `node:fs` patched by fault.cjs. */
export function intoBundle(box, log) {
  return (args, kind, upTo) =>
    box.start(process.execPath, ['--require', path.join(root, 'test/support/fault.cjs'), bundle, ...args], {
      env: { FAULT: `${kind} ${upTo.length}`, FAULT_LOG: log, NODE_COMPILE_CACHE: path.join(box.base, 'compiled') },
    }).done;
}

const tampering = { kill: 'signal=KILL', interrupt: 'signal=INT', refuse: 'error=EACCES' };

/** Runs the binary under strace. Writes are left out: strace counts calls, and Node's own writes vary in number. */
export function intoBinary(box, log) {
  const stored = path.join(box.base, 'mcprig');
  fs.copyFileSync(binary, stored);
  // It runs from the home folder, or it would copy itself there; between runs it is gone, so that resets are quick.
  const installed = box.at('mcprig');
  return async (args, kind, upTo) => {
    const options = ['-qq', '-o', log, '-e', 'signal=none', '-e', 'trace=/^(rename|mkdir|unlink|rmdir|f?chmod)'];
    if (kind !== 'none') {
      const calls = upTo.map((change) => change.split('(')[0]);
      const nth = calls.filter((call) => call === calls.at(-1)).length;
      options.push('-e', `inject=${calls.at(-1)}:${tampering[kind]}:when=${nth}`);
    }
    fs.renameSync(stored, installed);
    const result = await box.start(which.sync('strace'), [...options, installed, ...args]).done;
    fs.renameSync(installed, stored);
    return result;
  };
}
