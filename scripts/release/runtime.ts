import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import type { Target } from '../../src/distribute/pack-layout.ts';
import { Failure } from '../../src/host/failure.ts';
import { root } from '../build/bundle.ts';

/** Unpacks another platform's Node into a folder. npm installs only this platform's, but the lock file pins all five. */
export function fetchRuntime({ runtime }: Target, folder: string): string {
  const lock = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'));
  const { version, integrity, bin } = lock.packages[`node_modules/${runtime}`];
  const options = { cwd: folder, stderr: 'inherit' } as const;
  const packed = execaSync('npm', ['pack', '--prefer-offline', '--loglevel=error', `${runtime}@${version}`], {
    ...options,
    reject: false,
  });
  if (packed.failed)
    throw new Failure('damaged-release', `npm could not fetch ${runtime}@${version}.`, 'Check the network.');
  const archive = `${runtime}-${version}.tgz`;
  const digest = createHash('sha512')
    .update(readFileSync(join(folder, archive)))
    .digest('base64');
  if (`sha512-${digest}` !== integrity) {
    throw new Failure(
      'damaged-release',
      `${runtime}@${version} is not what package-lock.json pins.`,
      'Run: npm cache verify',
    );
  }
  execaSync('tar', ['-xzf', archive, `package/${bin.node}`], options);
  return join(folder, 'package', bin.node);
}
