import path from 'node:path';
import { version } from '../../package.json';
import type { Client } from '../clients/client.ts';
import { clientById, clients } from '../clients/registry.ts';
import { fileFailure } from '../engine/files.ts';
import { handlersAt, hookWords } from '../engine/handlers.ts';
import { forScope, isInstalled, rejection, where } from '../engine/places.ts';
import { wasInterrupted } from '../engine/recover.ts';
import { isSelected, type Run } from '../engine/run.ts';
import { type Entry, isVisibleHere, knownProjects, type Scan, type ScannedFile } from '../engine/scan.ts';
import { type Setup, serverOf, setupLabel } from '../engine/state.ts';
import { groupBy, unique, valueAt } from '../formats/value.ts';
import { folders } from '../host/folders.ts';
import { tilde } from '../host/host.ts';
import { exists, realPath, statOf } from '../host/read.ts';
import { runCheck } from '../launch/checks.ts';
import { findProgram, pathFolders } from '../launch/search.ts';
import { type Server, scopes } from '../manifest/schema.ts';
import { checkMemory } from '../memory/memory.ts';
import { type Check, entryLabel } from './check.ts';
import { faultsOf, launcherFaults } from './faults.ts';
import { driftOf } from './receipts.ts';

/** The manifests that bear on a diagnosis: each set-up's, and the project's own. */
export type Known = Pick<Setup, 'manifest' | 'folder' | 'project'>[];

/** Everything that can be found out without starting a server. With `names`, only about those servers. */
export async function diagnose(run: Run, scanned: Scan, known: Known, names: string[]): Promise<Check[]> {
  const isAsked = (name: string | undefined): boolean => names.length === 0 || names.includes(name ?? '');
  const checks =
    names.length === 0 ? [...installChecks(run), clientsCheck(run, scanned), ...(await hookChecks(run))] : [];
  checks.push(
    ...scanned.files
      .flatMap((file) => fileChecks(run, file))
      .filter((check) => names.length === 0 || check.status !== 'ok'),
  );

  for (const entry of scanned.entries.filter(({ name }) => isAsked(name))) {
    const name = entryLabel(run, entry);
    const faults = await faultsOf(run, entry, declaredFor(run, entry, known));
    checks.push(...faults.map(({ status, detail, fix }) => ({ name, status, detail, fix })));
    if (faults.length === 0) checks.push({ name, status: 'ok', detail: 'no fault found.', fix: null });
  }
  for (const { receipt, setup, step } of await driftOf(
    run,
    (each) => each.kind !== 'exclude' && isAsked(serverOf(each)),
  )) {
    if (receipt.kind === 'server' && step.action !== 'add') continue;
    checks.push({
      name: `${receipt.kind} ${receipt.name} in ${step.clients.map((id) => clientById(id).name).join(', ')}`,
      status: step.action === 'add' ? 'fail' : 'warn',
      detail: `"${setupLabel(run.host, setup)}" put it into ${tilde(run.host, receipt.place.file)}, and it ${step.action === 'add' ? 'is missing' : 'was edited by hand'}.`,
      fix: step.action === 'add' ? 'Run: mcprig setup --all' : 'See: mcprig migrate plan',
    });
  }
  for (const name of names.filter((each) => !scanned.entries.some((entry) => entry.name === each))) {
    checks.push({ name, status: 'fail', detail: 'no client has a server of this name.', fix: 'See: mcprig list' });
  }

  const relevant = known.filter(
    ({ manifest }) => names.length === 0 || Object.keys(manifest.mcpServers ?? {}).some(isAsked),
  );
  checks.push(...(await manifestChecks(run, relevant)));
  const memory = isAsked('memory') ? await checkMemory(run.host) : [];
  return [...checks, ...memory.map((check) => ({ ...check, fix: check.fix ?? null }))];
}

/** The entry's server in its own set-up's manifest, else in the manifest of the project at hand. */
export function declaredFor(run: Run, entry: Entry, known: Known): Server | undefined {
  const nearby = known.filter((each) => !('id' in each) && isVisibleHere(run, entry));
  const servers = [...(entry.setup ? [entry.setup] : []), ...nearby].map(({ manifest }) =>
    valueAt(manifest.mcpServers as never, [entry.name]),
  );
  return servers.find(Boolean) as Server | undefined;
}

function installChecks({ host }: Run): Check[] {
  const own = realPath(host.self.script ?? host.self.executable);
  const onPath = findProgram(host, 'mcprig', pathFolders(host));
  const detail = `version ${version}, at ${tilde(host, own)}`;
  const checks: Check[] = [
    onPath
      ? {
          name: 'mcprig',
          status: 'ok',
          detail: `${detail}${realPath(onPath) === own || host.platform === 'win32' ? '' : `; PATH has another, ${tilde(host, onPath)}`}.`,
          fix: null,
        }
      : {
          name: 'mcprig',
          status: 'warn',
          detail: `${detail}, which is not on PATH.`,
          fix: `Add ${tilde(host, path.dirname(own))} to PATH.`,
        },
  ];
  if (wasInterrupted(host))
    checks.push({
      name: 'mcprig',
      status: 'warn',
      detail: 'a run is writing, or was interrupted.',
      fix: 'Run: mcprig setup --all',
    });
  const { state, config } = folders(host);
  for (const folder of host.platform === 'win32' ? [] : [state, path.join(config, 'secrets')]) {
    const shown = tilde(host, folder);
    if ((statOf(folder)?.mode ?? 0) & 0o077)
      checks.push({
        name: 'mcprig',
        status: 'warn',
        detail: `others may look into ${shown}.`,
        fix: `Run: chmod -R go= ${shown}`,
      });
  }
  return checks;
}

function selectedClients(run: Run): Client[] {
  return clients.filter((client) => isSelected(run.options, client.id) && isInstalled(run.host, client));
}

function clientsCheck(run: Run, { entries }: Scan): Check {
  const found = unique([...selectedClients(run), ...entries.map(({ client }) => client)]).map((client) => client.name);
  if (found.length > 0) return { name: 'clients', status: 'ok', detail: `${found.join(', ')}.`, fix: null };
  return { name: 'clients', status: 'fail', detail: 'no client was found.', fix: 'Install one, and start it once.' };
}

function fileChecks({ host }: Run, { client, file, snapshot, failure }: ScannedFile): Check[] {
  const name = `${client.name} file`;
  const shown = tilde(host, file);
  const refusal = failure ?? (snapshot && rejection(host, client, file, snapshot.document));
  if (refusal) return [{ name, status: 'fail', detail: refusal.message, fix: refusal.fix ?? 'Correct the file.' }];
  const isMarked =
    snapshot?.encoding !== 'utf8' && (client.rejects?.includes('bom') || snapshot?.encoding !== 'utf8-bom');
  if (isMarked)
    return [
      {
        name,
        status: 'fail',
        detail: `${shown} is UTF-16 or starts with a BOM, which ${client.name} does not read.`,
        fix: 'Save it as plain UTF-8.',
      },
    ];
  if (client.rejects?.includes('empty') && snapshot?.document.text.trim() === '') {
    return [
      {
        name,
        status: 'fail',
        detail: `${shown} is empty, which ${client.name} does not accept.`,
        fix: 'Put {} into it, or delete it.',
      },
    ];
  }
  return [{ name, status: 'ok', detail: `${shown} parses.`, fix: null }];
}

/** A hook whose program is gone can block every tool call, whoever installed it. */
async function hookChecks(run: Run): Promise<Check[]> {
  const { host } = run;
  const projects = knownProjects(run);
  const checks: Check[] = [];
  for (const client of selectedClients(run)) {
    const files = scopes.flatMap((scope) =>
      (scope === 'user' ? [undefined] : projects).map((project) =>
        forScope(client.hooks?.files, scope, where(host, project)),
      ),
    );
    for (const file of unique(files).filter((each): each is string => each !== undefined && exists(each))) {
      const name = `${client.name} hooks`;
      try {
        const { document } = await run.open({ file, format: 'json' });
        const refusal = rejection(host, client, file, document);
        if (refusal) throw refusal;
        for (const event of Object.keys(document.get(['hooks']) ?? {}).filter((key) =>
          Array.isArray(document.peek(['hooks', key])),
        )) {
          for (const { command } of handlersAt(document, ['hooks', event]))
            checks.push(...hookFaults(run, client, { event, command, file }));
        }
      } catch (error) {
        const { message, fix = null } = fileFailure(host, { file }, error);
        checks.push({ name, status: 'fail', detail: message, fix });
      }
    }
  }
  return checks;
}

function hookFaults(
  { host }: Run,
  client: Client,
  { event, command, file }: { event: string; command: string; file: string },
): Check[] {
  const [program = '', script = ''] = hookWords(command).map((word) => word.replace(/^~(?=\/)/, () => host.home));
  const isPlain = (word: string): boolean => path.isAbsolute(word) && !/[$`*;|&]/.test(word);
  // Its shell has PATH, and the command may add to it, so only what it names by path can be judged.
  const env = { PATH: [/^PATH=['"]?([^'"]+)/.exec(command)?.[1], host.env.PATH].join(path.delimiter) };
  const faults = isPlain(program)
    ? launcherFaults(host, { client, scope: 'user' }, program, { base: host.home, env })
    : [];
  const isScriptGone = isPlain(script) && /\.(?:[cm]?[jt]s|py|sh)$/.test(script) && !exists(script);
  const details = [
    ...faults.map((fault) => fault.detail),
    ...(isScriptGone ? [`its script ${tilde(host, script)} does not exist.`] : []),
  ];
  const fix = `Reinstall it and run \`mcprig setup --all\`, or take the hook out of ${tilde(host, file)}.`;
  return details.map((detail) => ({ name: `${event} hook in ${client.name}`, status: 'fail', detail, fix }));
}

async function manifestChecks({ host }: Run, known: Known): Promise<Check[]> {
  const due = known.flatMap((setup) =>
    exists(setup.project ?? host.home) ? (setup.manifest.checks ?? []).map((check) => ({ check, setup })) : [],
  );
  const distinct = [
    ...groupBy(due, ({ check, setup }) => JSON.stringify([check, check.file && setup.project])).values(),
  ].flatMap((group) => group.slice(0, 1));
  return Promise.all(
    distinct.map(async ({ check, setup }): Promise<Check> => {
      const problem = await runCheck(host, check, setup);
      if (!problem) return { name: check.name, status: 'ok', detail: 'it is there.', fix: null };
      return {
        name: check.name,
        status: check.required === false ? 'warn' : 'fail',
        detail: problem,
        fix: check.fix ?? 'Install or start it.',
      };
    }),
  );
}
