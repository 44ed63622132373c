import type { Client } from '../clients/client.ts';
import { fillReferences, mark, promptVariable } from '../clients/references.ts';
import type { ServerSpec, StdioLaunch } from '../clients/spec.ts';
import { mapTexts } from '../clients/spec.ts';
import { uncarriedKeys } from '../clients/uncarried.ts';
import { isEmpty, type Json, unique } from '../formats/value.ts';
import { note, type Staged } from '../host/diagnostic.ts';
import { entryName, forLocalCopy } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { findAllowedForm } from '../inventory/policy.ts';
import type { Entry } from '../inventory/scan.ts';
import type { Slot } from '../inventory/slots.ts';
import { excludeLine } from '../kinds/exclude.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { denyRulesFile } from '../kinds/permission.ts';
import { misfitNotes } from '../kinds/server.ts';
import { rewriteEntry } from '../kinds/server-entry.ts';
import { entryClaim } from '../kinds/switch.ts';
import { loginOfEntry } from '../launch/as-client.ts';
import { readDelivery } from '../launch/remote.ts';
import { resolveLocalEntry } from '../resolve/entry-process.ts';
import { resolveRemoteEntry } from '../resolve/entry-remote.ts';
import type { SecretUpdate } from '../resolve/secrets.ts';
import { secretsInArguments } from '../secrets/recognise.ts';

export interface Copy {
  value: Json;
  claims: DirectClaim[];
  secrets: SecretUpdate[];
}

/**
 * Copies `source` into another client's slot, with the same behaviour and no extra permissions.
 * If that is impossible, the diagnostics say why. `answers` holds the answers to its prompts, by variable.
 */
export function copyEntry(
  context: Context,
  source: Entry,
  slot: Slot,
  { tracked, answers }: { tracked: Set<string>; answers: Record<string, string> },
): Staged<Copy | undefined> {
  const { name, scope, project } = source;
  const { client, at } = slot;
  const spec = source.spec as ServerSpec;
  const skip = (reason: string): Staged<undefined> => ({
    value: undefined,
    diagnostics: [note('skip', 'not-copied', `${name}: ${reason}.`, client.id)],
  });
  const { vital, others } = uncarriedKeys(source.at.dialect, source.value);
  if (vital[0]) return skip(`it cannot be given the setting "${vital[0]}" that ${source.client.name} has`);
  const pattern = [...(spec.denyTools ?? []), ...(spec.onlyTools ?? [])].find((tool) => /[*?]/.test(tool));
  if (pattern) return skip(`it cannot be given the rule for the tools "${pattern}" that ${source.client.name} has`);

  const delivery = readDelivery(spec);
  const isLoggedIn = loginOfEntry(context.host, spec);
  const asVariables = (text: string): string =>
    fillReferences(text, (each) =>
      mark(each.kind === 'input' ? { kind: 'env', name: promptVariable(each.name) } : each),
    );
  const copied = delivery
    ? resolveRemoteEntry(
        context,
        source,
        { ...delivery, remote: mapTexts(delivery.remote, asVariables) },
        {
          dialect: at.dialect,
          client,
          given: isEmpty(answers) ? undefined : { values: answers },
          via: context.options.via ?? (isLoggedIn ? 'bridge' : undefined),
        },
      )
    : resolveLocalEntry(context, source, at.dialect, answers);
  if (typeof copied === 'string') return skip(copied);

  const { timeout, startupTimeout, denyTools, onlyTools } = spec;
  const rulesFile = denyTools && denyRulesFile(context, client, source, tracked);
  const settings = { timeout, startupTimeout, onlyTools, denyTools: rulesFile ? undefined : denyTools };
  const usual = { ...settings, ...copied.spec };
  const written = rewriteEntry(
    slot,
    entryName(client, name),
    findAllowedForm(context, { client, name, spec: usual, project }) ?? usual,
  );
  const diagnostics = misfitNotes(client, name, written);
  const { value } = written;
  if (value === undefined) return { value, diagnostics };

  const own = [
    ...(rulesFile ? denyClaims(client, name, denyTools, rulesFile) : []),
    entryClaim(context, { ...slot, name, scope, project, value, at: scope === 'local' ? forLocalCopy(at) : at }, value),
  ];
  const created = scope === 'local' ? own.filter(({ place }) => !context.exists(place.file)) : [];
  const lines = created.flatMap(({ place }) => excludeLine(project as string, place.file));
  const tell = (message: string): number =>
    diagnostics.push(note('info', 'setting-dropped', `${name}: ${message}`, client.id));
  if (others.length > 0)
    tell(`${source.client.name}'s ${others.map((key) => `"${key}"`).join(', ')} is not carried over.`);
  if (copied.frozen.length > 0)
    tell(`it cannot read ${unique(copied.frozen).join(', ')} by itself, so the current value is copied.`);
  if (!delivery && secretsInArguments((spec.launch as StdioLaunch).args).length > 0) {
    const message = `${name} takes a secret as an argument. That stays out of the copies' files, but it is visible in the process list.`;
    diagnostics.push(note('warn', 'secret-in-argument', message));
  }
  const claims = [...own, ...lines.map((line) => ({ ...line, clients: [client.id] }))];
  return { value: { value, claims, secrets: copied.secrets }, diagnostics };
}

/** Rules that deny these tools, in a client that has such rules. */
function denyClaims(client: Client, server: string, tools: string[], file: string): DirectClaim[] {
  return tools.flatMap((tool) => {
    const rule = client.deny?.place?.(entryName(client, server), tool);
    return rule
      ? [
          {
            kind: 'permission',
            name: `${server}/${tool}`,
            clients: [client.id],
            place: { file, format: 'json' },
            ...rule,
          },
        ]
      : [];
  });
}
