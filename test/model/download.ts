import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { networkVariables } from '../../src/host/network.ts';
import { setup as buildReleased } from '../released/build.ts';

const root = path.join(import.meta.dirname, '..', '..');
const home = path.join(root, '.cache', 'model');
export const model = path.join(home, '.local/share/mcprig/memory/model');

/** Has the binary download the model into a home folder of its own. A later run finds it there. */
export function setup() {
  fs.mkdirSync(home, { recursive: true });
  const network = Object.entries(process.env).filter(([name]) => networkVariables.test(name) || name === 'HF_ENDPOINT');
  const env = { ...Object.fromEntries(network), HOME: home, PATH: home };
  execFileSync(path.join(root, 'dist', 'mcprig'), ['memory', 'model', 'install', '--yes'], { cwd: home, env });
  buildReleased();
}
