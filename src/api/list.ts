import { writeText } from '../clients/expansion.ts';
import { showText } from '../clients/references.ts';
import type { Launch } from '../clients/spec.ts';
import { isError, type Staged } from '../host/diagnostic.ts';
import { cached } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import { faultsOf } from '../inventory/faults.ts';
import { passedOver, scan, secretsInEntries } from '../inventory/scan.ts';
import { decodeLaunch } from '../launch/encode.ts';
import type { Scope } from '../manifest/schema.ts';
import { driftOf } from '../plan/drift.ts';
import { finderOf, redact } from '../secrets/redact.ts';
import { serverIn, setupLabel } from '../store/setups.ts';

export interface Listed {
  name: string;
  client: string;
  scope: Scope;
  project?: string;
  file: string;
  managed: boolean;
  setup?: string;
  /** `ok`, `off`, or the code of its worst fault in words. */
  state: string;
  transport?: Launch['transport'];
  target?: string;
}

/** Every server in every selected client, whoever installed it. */
export async function listServers(context: Context): Promise<Staged<Listed[]>> {
  const inventory = await scan(context);
  const drifts = await driftOf(context);
  const find = finderOf(secretsInEntries(inventory.entries));
  const hidden = cached((target) => redact(target, find));
  const servers: Listed[] = [];
  for (const entry of inventory.entries) {
    const { name, client, scope, project, setup, spec } = entry;
    const faults = await faultsOf(context, entry, {
      declared: serverIn(setup?.manifest, name),
      step: drifts.get(entry.key)?.step,
    });
    const worst = (faults.find(isError) ?? faults[0])?.code.replaceAll('-', ' ').replace('shell path', 'shell PATH');
    const launch = spec?.launch;
    const words = launch?.transport === 'stdio' ? decodeLaunch(launch).argv : launch && [launch.url];
    servers.push({
      ...{ name, client: client.id, scope, project, file: entry.at.place.file, managed: setup !== undefined },
      setup: setup && setupLabel(context.host, setup),
      state: spec?.disabled ? 'off' : (worst ?? 'ok'),
      transport: launch?.transport,
      target:
        words && hidden(words.map((word) => writeText(entry.at.dialect.expansion, word) ?? showText(word)).join(' ')),
    });
  }
  return { value: servers, diagnostics: passedOver(inventory) };
}
