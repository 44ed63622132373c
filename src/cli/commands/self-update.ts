import { version } from '../../../package.json';
import { findOffer } from '../../distribute/self-update.ts';
import { isNewer } from '../../formats/versions.ts';
import { exit, usageFailure } from '../../host/failure.ts';
import { grantedBy } from '../../inventory/permissions.ts';
import type { Invocation } from '../flags.ts';
import { confirm } from '../questions.ts';
import { printDocument } from '../render/terminal.ts';

export async function selfUpdate(invocation: Invocation<{ check?: boolean }>): Promise<number> {
  const { host, terminal, flags } = invocation;
  const end = (exitCode: number, text: string, fields: object = {}): number => {
    if (terminal.json) printDocument(terminal, exitCode, { changed: false, current: version, ...fields });
    terminal.say(text);
    return exitCode;
  };
  const { address, isInstalled, published, stage } = await findOffer(
    host,
    grantedBy(flags).includes('plain-http-if-new'),
  );
  if (isInstalled) return end(exit.ok, `mcprig ${version} is already the build at ${address}.`, { latest: version });
  const notNewer = (latest: string): number =>
    end(exit.ok, `${address} has ${latest}, which is not newer than ${version}. To install it anyway, add --force.`, {
      latest,
    });
  if (published && !isNewer(published, version) && (flags.check || !flags.force)) return notNewer(published);
  const offered = published ? `mcprig ${published}` : 'another build, of unknown version';
  if (flags.dryRun)
    return end(exit.ok, `${address} has ${offered}. Dry run: it was not downloaded.`, { latest: published });
  if (flags.check)
    return end(exit.differs, `${address} has ${offered}. This is ${version}. To update, run: mcprig self update`, {
      latest: published,
    });

  const question = `Replace mcprig ${version} with ${published ?? 'another build'}, from ${address}?`;
  if (!flags.yes && !terminal.interactive)
    throw usageFailure(
      `${question} That needs your consent.`,
      'Nothing was changed. Pass --yes to agree.',
      'needs-consent',
    );
  if (!flags.yes && !(await confirm(host, question, true))) return end(exit.failed, 'Nothing was changed.');
  const build = await stage();
  const latest = build.version;
  try {
    if (!build.isNewer && !flags.force) return notNewer(latest);
    await build.install();
    return end(exit.ok, `mcprig is now ${latest}.`, { changed: true, latest });
  } finally {
    build.discard();
  }
}
