import { createRequire } from 'node:module';
import { bundlePath } from './bundle.ts';

export interface BinaryTarget {
  platform: 'linux' | 'macos' | 'win';
  arch: string;
  output: string;
  /** The target's Node executable, for a cross build. */
  runtime?: string;
}

/** Embeds the bundle in a Node executable. pkg's CLI would download one; its internal builder takes ours. */
export async function buildBinary({ runtime, ...target }: BinaryTarget): Promise<void> {
  const require = createRequire(import.meta.url);
  require('@yao-pkg/pkg');
  await require('@yao-pkg/pkg/lib-es5/sea.js').default(bundlePath, {
    targets: [{ nodeRange: `node${process.versions.node}`, ...target }],
    useLocalNode: true,
    nodePath: runtime ?? process.execPath,
    signature: true,
    seaConfig: {
      disableExperimentalSEAWarning: true,
      // Node must neither read our arguments nor obey NODE_OPTIONS.
      execArgv: ['--'],
      execArgvExtension: 'none',
      // A code cache fits only the platform that made it.
      useCodeCache: runtime === undefined,
    },
  });
}
