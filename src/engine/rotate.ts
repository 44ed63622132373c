import type { StdioLaunch } from '../clients/dialect.ts';
import { groupBy, unique } from '../formats/value.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { noSecrets, readSecretFile, type SecretFile, secretPath } from '../launch/secret-file.ts';
import { readLaunch } from '../launch/spell.ts';
import { secretNames } from '../manifest/literals.ts';
import { buildPlan, decided } from './plan.ts';
import { prove } from './prove.ts';
import { note, type Run } from './run.ts';
import { type Entry, isVisibleHere, scan } from './scan.ts';
import { secretStep } from './secrets.ts';
import { secretsId } from './server-claims.ts';
import type { Work } from './work.ts';

interface Holder {
  entry: Entry;
  id: string;
  file: string;
  stored: SecretFile;
}

/** Replaces one stored secret, if the server starts with the new value. `readValue` asks for that value. */
export async function rotateWork(
  run: Run,
  server: string,
  key: string,
  readValue: () => Promise<string>,
): Promise<Work> {
  const holders = await holdersOf(run, server, key);
  const value = await readValue();
  if (value === '' || value.includes('\0'))
    throw usageFailure(`The new value of ${key} is empty or not text.`, 'Nothing was changed.');
  run.secrets.add(value);
  const changed = [...groupBy(holders, ({ file }) => file).values()].map(([holder]) => {
    const { id, file, stored } = holder as Holder;
    for (const old of Object.values(stored.values)) run.secrets.add(old);
    return {
      id,
      file,
      content: {
        ...stored,
        values: { ...stored.values, [key]: value },
        followed: stored.followed.filter((other) => other !== key),
      },
    };
  });
  const steps = await Promise.all(
    changed.map(({ file, content }) => secretStep(run, file, `${key} of ${server}`, content)),
  );
  return {
    plan: () =>
      buildPlan(run, `secret set ${server} ${key}`, () => (run.problems.length > 0 ? [] : steps.map(decided))),
    probe() {
      const subjects = holders.map(({ entry }) => ({
        name: server,
        stored: entry,
        portable: entry.scope === 'project',
      }));
      const unsaved = new Map(changed.map(({ id, content }) => [id, content]));
      return prove(run, subjects, unsaved);
    },
    async advise() {
      if (run.problems.length > 0) return;
      for (const { entry } of holders)
        note(run, 'todo', `Restart ${entry.client.name} to use the new value.`, entry.client.id);
    },
  };
}

async function holdersOf(run: Run, server: string, key: string): Promise<Holder[]> {
  const named = (await scan(run)).entries.filter((entry) => entry.name === server);
  const visible = named.filter((entry) => isVisibleHere(run, entry));
  const all = visible.flatMap((entry) =>
    (entry.launch?.transport === 'stdio' ? readLaunch(entry.launch).secrets : []).flatMap((id) => {
      const file = secretPath(run.host, id, entry.project, (entry.launch as StdioLaunch).env);
      // A file that was deleted is made again for a secret that the set-up declares.
      const declared = entry.setup?.manifest.mcpServers?.[server];
      const isDeclared =
        entry.setup && declared && id === secretsId(entry.setup, server) && secretNames(declared).includes(key);
      const stored =
        readSecretFile(run.host, file) ?? (isDeclared ? { ...noSecrets, values: { [key]: '' } } : undefined);
      return stored ? [{ entry, id, file, stored }] : [];
    }),
  );
  const holders = all.filter(({ stored }) => Object.hasOwn(stored.values, key));
  const scopes = unique(holders.map(({ entry }) => entry.scope));
  if (scopes.length > 1)
    throw usageFailure(`"${server}" has a secret ${key} at ${scopes.join(' and ')} scope.`, 'Choose one with --scope.');
  if (holders.length > 0) return holders;

  if (visible.length === 0) {
    throw usageFailure(
      `There is no server "${server}" here.`,
      named.length > 0 ? "Run this in its project's folder." : 'See: mcprig list',
    );
  }
  if (visible.every((entry) => entry.launch?.transport !== 'stdio')) {
    throw new Failure(
      `"${server}" is a remote server: each client reads ${key} from its own environment.`,
      'Change the variable there, then restart the client.',
    );
  }
  const known = unique(all.flatMap(({ stored }) => Object.keys(stored.values)));
  throw usageFailure(
    `"${server}" has no stored secret ${key}.`,
    known.length > 0 ? `It has: ${known.join(', ')}.` : 'Declare it with --secret or "secrets", then run: mcprig setup',
  );
}
