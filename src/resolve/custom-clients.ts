import path from 'node:path';
import { addCustomClients } from '../clients/custom.ts';
import { usageFailure } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { within } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { setupLabel } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';

/** Registers a setup's `customClients`. They may not use mcprig's own files, or redefine another setup's client. */
export function declareClients(
  { host, state, real }: Context,
  { id: own, source, manifest: { customClients } }: Setup,
): void {
  for (const [id, custom] of Object.entries(customClients ?? {})) {
    const files = [custom.user, custom.hooks ?? [], custom.rules ?? []]
      .flat()
      .map((file) => real(path.join(host.home, file.slice('${home}/'.length))));
    const isOurs = (file: string): boolean =>
      /^mcprig\./i.test(path.basename(file)) ||
      Object.values(folders(host)).some(
        (folder) => within(real(folder).toLowerCase(), file.toLowerCase()) !== undefined,
      );
    if ([...files, custom.project ?? ''].some(isOurs) || !/\.(?:mdc?|txt)$/.test(custom.rules ?? '.md'))
      throw usageFailure(
        `The custom client "${id}" points to one of mcprig's own files, or to a rules file of the wrong type.`,
        "Use the client's own config files, and a .md, .mdc or .txt file for its rules.",
        'invalid-manifest',
      );
    const rival = state.setups.find(
      (other) =>
        other.id !== own &&
        other.source !== source &&
        (other.manifest.customClients?.[id]?.user ?? custom.user) !== custom.user,
    );
    if (rival)
      throw usageFailure(
        `The manifest "${setupLabel(host, rival)}" already defines a different custom client "${id}".`,
        'Give this custom client a different id.',
        'name-taken',
      );
  }
  addCustomClients(customClients);
}
