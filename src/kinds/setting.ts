import { dirname } from 'node:path';
import { PROJECT } from '../clients/references.ts';
import { equal, isMap, type Json, mapValues, startsWith, valueAt } from '../formats/value.ts';
import { note } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { forScope, ownFolder, pathsIn, serverFile } from '../inventory/config-files.ts';
import { receiptsByKey } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { inputsIn } from '../manifest/inputs.ts';
import type { When } from '../manifest/schema.ts';
import { asLiteral } from '../manifest/variables.ts';
import { applies, settingsIn } from '../manifest/when.ts';
import { secretsIn } from '../secrets/recognise.ts';
import { redactValue } from '../secrets/redact.ts';
import { policyFor } from '../sources/provenance.ts';
import { ownershipFailure, setupsById } from '../store/setups.ts';
import { type ConfigFile, makeReceiptKey } from '../store/state.ts';
import { type Claim, countedLabel, type Kind } from './kind.ts';

/** One key of a client's own settings. What it held before comes back on removal. */
export const settingKind: Kind = {
  label: countedLabel('setting'),
  describe: ({ name, before, after }) =>
    name.endsWith('[]')
      ? `the list ${name.slice(0, -2)} gets ${JSON.stringify(after)}`
      : `the setting ${name} becomes ${JSON.stringify(after)}${before === undefined ? '' : `; it was ${JSON.stringify(redactValue(before, secretsIn(before, false, name)))}`}`,
  manifestKeys: ['settings'],
  files: (client, { scope }, at) => [
    { file: forScope(client.settings ?? client.files, scope, at), format: client.format ?? 'json' },
  ],
  claims({ context, resolved: { setup, paths }, client }) {
    const settings = valueAt(setup.manifest.settings, [client.id]);
    if (!settings || setup.configFile) return [];
    const file = forScope(client.settings ?? client.files, setup.scope, pathsIn(context, setup.project));
    if (!file)
      return [note('skip', 'unsupported', `settings: it has no settings file at ${setup.scope} scope.`, client.id)];
    const servers = serverFile(context, client, setup)?.place;
    const place: ConfigFile =
      servers?.file === file ? servers : { file, format: 'json', ...(setup.scope === 'project' && { shared: true }) };
    const withClientFolder = (text: string): string =>
      text.replaceAll('${clientDir}', () =>
        asLiteral(ownFolder(client, setup.scope, pathsIn(context, setup.project)) ?? dirname(file)),
      );
    const filled = (value: Json): Json =>
      typeof value === 'string'
        ? paths.text(withClientFolder(value)).replaceAll(PROJECT, '.')
        : Array.isArray(value)
          ? value.map(filled)
          : isMap(value)
            ? mapValues(value, filled)
            : value;
    const isAnswered = (value: Json): boolean =>
      !inputsIn(setup.manifest, value).some((name) => setup.omitted?.includes(name));
    const wanted = settingsIn(settings).flatMap(({ path, value }) => {
      if (!isMap(value)) return [{ path, written: value, isItem: false }];
      if (!applies(value.when as When, { platform: context.host.platform, setup, client: client.id })) return [];
      if (value.$add) return (value.$add as Json[]).map((written) => ({ path, written, isItem: true }));
      return settingsIn(value.$value as Json, path).map((each) => ({
        path: each.path,
        written: each.value,
        isItem: false,
      }));
    });
    return wanted
      .filter(({ written }) => isAnswered(written))
      .map(({ path, written, isItem }): Claim => {
        const name = path.join('.');
        const [container = ['mcpServers']] = client.containers?.slice(-1) ?? [];
        if (
          (place === servers && startsWith(path, container)) ||
          (path[0] === 'hooks' && (isItem || Array.isArray(written)))
        )
          throw usageFailure(
            `The setting ${name} would change ${client.name}'s servers or hooks.`,
            'Use "mcpServers" or "hooks" for that.',
            'invalid-manifest',
          );
        const value = filled(written);
        const owner = { setup: setup.id, client: client.id };
        if (isItem)
          return { kind: 'setting', name: `${name}[]`, owner, setup, place, path: [...path, { like: [value] }], value };
        // Setups that want the same value share it.
        const receipt = receiptsByKey(context).get(makeReceiptKey(context, { place, path }));
        const rival = setupsById(context.state).get(
          receipt?.owners.find((owner) => owner.setup !== setup.id)?.setup ?? '',
        );
        if (rival && !equal(receipt?.value, value) && !may(context, 'take-over'))
          throw ownershipFailure(context.host, rival, `The setting ${name}`);
        const yields = Array.isArray(value) && !place.shared && !policyFor(context.host, setup).replacesLists;
        return { kind: 'setting', name, owner, setup, place, path, value, ...(yields && { yieldsToExisting: true }) };
      });
  },
};
