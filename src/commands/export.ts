import type { Client } from '../clients/client.ts';
import { clients } from '../clients/registry.ts';
import type { Tree } from '../formats/document.ts';
import { isEmpty, type Json, unique, uniqueBy } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import { type Diagnostic, difference, note, type Staged } from '../host/diagnostic.ts';
import { attempt, exit } from '../host/failure.ts';
import { absolutePath, tilde } from '../host/host.ts';
import { forScope, pathsIn } from '../inventory/config-files.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import { handlerCommand, handlersAt } from '../inventory/hooks.ts';
import { isVisibleHere, scan, warnOfUnreadableFiles } from '../inventory/scan.ts';
import { scanSkills } from '../inventory/skills.ts';
import { isPath } from '../launch/resolve.ts';
import { joinParts } from '../manifest/parts.ts';
import type { Include } from '../manifest/schema.ts';
import { type Manifest, type Scope, scopes } from '../manifest/schema.ts';
import { createPathReplacer, expandFor } from '../manifest/variables.ts';
import { includeItem } from '../plan/includes.ts';
import { declareServer, isMachineServer } from '../resolve/declaration.ts';
import { gitAddressText, pinnedAddress } from '../sources/git/address.ts';
import { clientsServed, serverIn, setupLabel } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { manifestOfEntries } from './export/entries.ts';

/** A manifest of what a client started here would see. It holds no secret and no home path. */
export async function exportManifest(context: Context, from?: Client): Promise<Staged<Manifest>> {
  const inventory = await scan(context);
  const entries = inventory.entries.filter((each) => isVisibleHere(context, each) && !each.setup?.git);
  const { value: found, diagnostics } = manifestOfEntries(context, entries, { from });
  const servers = joinParts([found, ...disabledParts(context, found)]);
  if (isEmpty(servers.mcpServers as Json) && !setupsHere(context).some(({ git }) => git))
    diagnostics.push(note('warn', 'not-exported', 'No server was found to export.'));
  const include = setupsHere(context).flatMap((setup) =>
    setup.git ? [includeItem(context.host, setup, gitAddressText(pinnedAddress(setup)))] : [],
  ) as Include[];
  const others = hooksAndRules(context);
  // Hooks and rules must belong to a setup, and a manifest with no server needs a name to become one.
  const name = isEmpty(servers.mcpServers as Json) && !isEmpty(others as Json) ? { name: 'exported' } : {};
  // Without this, the file would be taken for a project's own once it is kept in a dotfiles repository.
  const isForUser = entries.every(({ scope }) => scope === 'user') && !JSON.stringify(others).includes('${project}');
  const scope = isForUser ? { scope: 'user' as const } : {};
  const handMade = unique(scanSkills(context).flatMap(({ name, setup }) => (setup ? [] : [name])));
  const foreign = await foreignHooks(context, scopes);
  return {
    value: { ...name, ...scope, ...(include.length > 0 && { include }), ...servers, ...others },
    diagnostics: [
      ...warnOfUnreadableFiles(inventory).map((each) => ({ ...each, exitCode: exit.differs })),
      ...diagnostics,
      ...foreign,
      ...uncarriedParts(context),
      ...(handMade.length > 0
        ? [
            note(
              'warn',
              'not-exported',
              `Left out: the skills ${handMade.join(', ')}, which mcprig did not set up. To take them into the machine's file, run: mcprig setup --adopt`,
            ),
          ]
        : []),
    ],
  };
}

/** Reports hooks that mcprig did not write. They are client-specific, so a manifest cannot express them. */
export async function foreignHooks(context: Context, within: readonly Scope[]): Promise<Diagnostic[]> {
  const own = context.state.receipts.map(({ value }) => handlerCommand(value));
  const reach = within.filter(
    (scope) => (context.options.scope ?? scope) === scope && (scope === 'user' || context.project),
  );
  const files = clients
    .filter(({ id }) => isSelected(context.options, id))
    .flatMap(({ hooks }) =>
      reach.flatMap(
        (scope) => forScope(hooks?.document ? undefined : hooks?.files, scope, pathsIn(context, context.project)) ?? [],
      ),
    );
  const found: Diagnostic[] = [];
  for (const file of unique(files).filter(context.exists)) {
    const document = (await context.open({ file, format: 'json' }).catch(() => undefined))?.document;
    const handlers = Object.keys(document?.get(['hooks']) ?? {}).flatMap(
      (event) => attempt(() => handlersAt(document as Tree, ['hooks', event])) ?? [],
    );
    const count = handlers.filter(({ command }) => !own.includes(command)).length;
    if (count > 0)
      found.push(
        difference(
          'not-exported',
          `Left out: ${plural(count, 'hook')} in ${tilde(context.host, file)} that mcprig did not set up.`,
        ),
      );
  }
  return found;
}

/** The setups that apply to a selected client in the current folder. */
function setupsHere({ state, options, project: here }: Context): Setup[] {
  return state.setups.filter(
    ({ id, scope, project, adoption, manifest }) =>
      (options.scope ?? scope) === scope &&
      (scope === 'user' || project === here) &&
      (clientsServed(state, id).some((client) => isSelected(options, client)) || (adoption && manifest.skills)),
  );
}

function uncarriedParts(context: Context): Diagnostic[] {
  return setupsHere(context).flatMap((setup) =>
    (['skills', 'files', 'settings'] as const)
      .filter((key) => setup.manifest[key] && !setup.git)
      .map((key) => difference('not-exported', `Left out: the ${key} of "${setupLabel(context.host, setup)}".`)),
  );
}

function hooksAndRules(context: Context): Pick<Manifest, 'hooks' | 'rules'> {
  const { host } = context;
  const setups = setupsHere(context).filter(({ git }) => !git);
  const hooks = setups.flatMap((setup) => {
    const text = (template: string): string =>
      createPathReplacer(host, setup.project)(expandFor(host, setup, template));
    const program = (each: string): string =>
      text(isPath(each) ? absolutePath(host, setup.folder, expandFor(host, setup, each)) : each);
    return (setup.manifest.hooks ?? []).map((hook) => ({
      ...hook,
      command: typeof hook.command === 'string' ? program(hook.command) : hook.command.map(program),
      args: hook.args?.map(text),
    }));
  });
  const rules = unique(setups.flatMap((setup) => setup.rules?.trim() || [])).join('\n\n');
  return {
    ...(hooks.length > 0 && { hooks: uniqueBy(hooks, (hook) => JSON.stringify(hook)) }),
    ...(rules && { rules: { text: rules } }),
  };
}

/** The servers that are disabled in the machine's file, and that no client has an entry for. */
function disabledParts(context: Context, found: Manifest): Manifest[] {
  const { host, state, options } = context;
  const isWhole = options.clients.length === 0 && (options.scope ?? 'user') === 'user';
  return state.setups
    .filter((setup) => isWhole && isMachineServer(setup) && serverIn(setup.manifest, setup.name as string)?.disabled)
    .flatMap((setup) =>
      serverIn(found, setup.name as string) ? [] : [declareServer(host, setup, setup.name as string)],
    );
}
