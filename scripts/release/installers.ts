import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Installers } from '../../src/distribute/pack-layout.ts';
import { root } from '../build/bundle.ts';

export function readInstallers(): Installers {
  const read = (name: string): string => readFileSync(join(root, 'src', 'distribute', 'templates', name), 'utf8');
  return { 'install.sh': read('install.sh'), 'install.ps1': read('install.ps1') };
}
