import path from 'node:path';
import { expansions, referencesIn } from '../clients/expansion.ts';
import { resolverFor } from '../engine/resolver.ts';
import type { Run } from '../engine/run.ts';
import type { Entry } from '../engine/scan.ts';
import { embeddedSecrets, looksSecret, secretsInArguments } from '../formats/secrets.ts';
import { asFailure } from '../host/failure.ts';
import { trackedFiles } from '../host/git.ts';
import { tilde, variable } from '../host/host.ts';
import { exists, statOf } from '../host/read.ts';
import type { Expanded } from '../launch/as-client.ts';
import { readSecretFile, secretEnvironment, secretPath } from '../launch/secret-file.ts';
import { readLaunch } from '../launch/spell.ts';
import { readEnvFile } from '../launch/wrapper.ts';
import { placeholder, secretNames } from '../manifest/literals.ts';
import type { Server } from '../manifest/schema.ts';
import type { Fault } from './check.ts';

/** Credentials that will not reach the server, and credentials that lie in the open. */
export async function secretFaults(run: Run, entry: Entry, expanded: Expanded, declared?: Server): Promise<Fault[]> {
  const faults = expanded.launch.transport === 'stdio' ? deliveryFaults(run, entry, expanded, declared) : [];
  const { client, name, project } = entry;
  for (const unset of expanded.unset.filter((each) => !each.startsWith('input:'))) {
    faults.push({
      status: 'warn',
      state: 'unset variable',
      detail: `it needs the variable ${unset}, which this shell does not have.`,
      fix: `Set ${unset} where ${client.name} starts.`,
    });
  }

  const exposed = plainSecrets(entry);
  if (exposed.length === 0) return faults;
  const { file } = entry.at.place;
  const isTracked = entry.inProject && (await trackedFiles(run.host, project as string, [file])).size > 0;
  const move =
    plainVariables(entry).length > 0
      ? 'Move it to a private file with the step that this shows: mcprig migrate status'
      : `Set ${name} up again with a variable in its place.`;
  return [
    ...faults,
    {
      status: isTracked ? 'fail' : 'warn',
      state: 'plain secret',
      detail: `a secret (${exposed.join(', ')}) stands in plain text in ${tilde(run.host, file)}${isTracked ? ', which git tracks' : ''}.`,
      fix: isTracked ? `Revoke it, since git's history keeps it. ${move}` : move,
    },
  ];
}

/** The variables of an entry that hold a credential as it is. */
export function plainVariables({ launch, dialect }: Pick<Entry, 'launch' | 'dialect'>): string[] {
  const variables = launch?.transport === 'stdio' ? Object.entries(readLaunch(launch).env) : [];
  const isWholeReference = (value: string): boolean =>
    /^\$\w+$/.test(value) && referencesIn(dialect.expansion, value).length > 0;
  return variables
    .filter(([name, value]) => looksSecret(name, value) && !placeholder.test(value) && !isWholeReference(value))
    .map(([name]) => name);
}

function plainSecrets(entry: Entry): string[] {
  const { launch } = entry;
  if (!launch) return [];
  if (launch.transport === 'stdio')
    return [...plainVariables(entry), ...(secretsInArguments(launch.args).length > 0 ? ['an argument'] : [])];
  const headers = Object.entries(launch.headers).filter(([name, value]) => looksSecret(name, value));
  return [
    ...headers.map(([name]) => `the header ${name}`),
    ...(embeddedSecrets(launch.url).length > 0 ? ['the URL'] : []),
  ];
}

function deliveryFaults(run: Run, entry: Entry, { launch, envFile, unset }: Expanded, declared?: Server): Fault[] {
  if (launch.transport !== 'stdio') return [];
  const { host } = run;
  const { client, name, project } = entry;
  const wrapped = readLaunch(launch);
  const faults: Fault[] = [];
  const lost = (detail: string, fix: string): number =>
    faults.push({ status: 'fail', state: 'missing secret', detail, fix });
  const arriving: Record<string, string> = { ...wrapped.env };

  const flagged = declared?.envFileFlag
    ? wrapped.argv[wrapped.argv.indexOf(declared.envFileFlag) + 1 || -1]
    : undefined;
  const fromEnvFile = (key: string): string | undefined => {
    try {
      const files = [envFile, wrapped.envFile, flagged].filter((file) => file !== undefined);
      return files.map((file) => readEnvFile(host, path.resolve(project ?? '/', file))?.[key]).find(Boolean);
    } catch {
      return undefined; // Reported with the env file itself.
    }
  };

  for (const id of wrapped.secrets) {
    try {
      const file = secretPath(host, id, project, launch.env);
      const stored = readSecretFile(host, file);
      if (!stored)
        return [
          {
            status: 'fail',
            state: 'missing secret',
            detail: `its secret file ${tilde(host, file)} is missing.`,
            fix: 'Export its secrets, then run: mcprig setup',
          },
        ];
      if (host.platform !== 'win32' && (statOf(file)?.mode ?? 0) & 0o077) {
        faults.push({
          status: 'warn',
          state: 'open secret',
          detail: 'others may read its secret file.',
          fix: `Run: chmod 600 ${tilde(host, file)}`,
        });
      }
      Object.assign(arriving, stored.values, secretEnvironment(stored));
      for (const [key, value] of Object.entries(stored.values)) {
        run.secrets.add(value);
        const inFile = fromEnvFile(key);
        const isShells = (variable(host, key) ?? value) !== value;
        if (!isShells && (inFile ?? value) === value) continue;
        faults.push({
          status: 'warn',
          state: 'secret differs',
          detail: `${isShells ? 'this shell' : 'its env file'} holds a different ${key} than the stored one, which the server gets.`,
          fix:
            !isShells && stored.followed.includes(key)
              ? 'Run: mcprig setup'
              : `If that one is right, run: mcprig secret set ${name} ${key}`,
        });
      }
    } catch (error) {
      const { message, fix = '' } = asFailure(error);
      return [{ status: 'fail', state: 'missing secret', detail: message, fix }];
    }
  }

  for (const [key, value] of Object.entries(arriving)) {
    if (looksSecret(key, value) && placeholder.test(value))
      lost(
        `${key} still holds a README's placeholder.`,
        `Set it up again with: mcprig add ${name} --secret ${key} -- COMMAND`,
      );
  }
  const wanted = entry.setup && declared?.envFile && resolverFor(run, entry.setup).path(declared.envFile);
  if (wanted && entry.scope !== 'project' && exists(wanted) && wrapped.envFile !== wanted && flagged !== wanted) {
    faults.push({
      status: 'fail',
      state: 'unused env file',
      detail: `its env file ${tilde(host, wanted)} exists now, but the entry does not load it.`,
      fix: 'Run: mcprig setup',
    });
  }
  for (const key of declared ? secretNames(declared) : []) {
    if ((arriving[key] && !unset.includes(key)) || fromEnvFile(key)) continue;
    lost(
      `the secret ${key}, which its manifest declares, will not reach the process.`,
      `Export ${key}, then run: mcprig setup`,
    );
  }
  for (const [key, value] of entry.dialect.expansion === expansions.none && !wrapped.percent && !entry.receipt
    ? Object.entries(launch.env)
    : []) {
    if (/^\$\{[\w:]+\}$/.test(value))
      lost(
        `${client.name} expands no variables, so ${key} arrives as the text ${value}.`,
        `Set it up again with: mcprig add ${name} --secret ${key} -- COMMAND`,
      );
  }
  return faults;
}
