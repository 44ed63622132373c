import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { root } from './sandbox.ts';

/** Undefined on a machine with no Python, where its tests are skipped. CI installs one. */
export const python = (() => {
  try {
    return execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).trim();
  } catch (error) {
    if (process.env.CI) throw error;
    return undefined;
  }
})();

/** A real venv in which `python -m recall` is an MCP server. Returns its interpreter. */
export function makeVenv(box, folder) {
  execFileSync(python, ['-m', 'venv', '--without-pip', box.at(folder)], { env: box.env });
  const [version] = fs.readdirSync(box.at(`${folder}/lib`));
  box.write(
    `${folder}/lib/${version}/site-packages/recall.py`,
    fs.readFileSync(path.join(root, 'test/support/server.py')),
  );
  return box.at(`${folder}/bin/python`);
}
