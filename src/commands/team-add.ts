import { parseJson } from '../formats/json.ts';
import type { Json } from '../formats/value.ts';
import { equal, unique, valueAt } from '../formats/value.ts';
import { writeEdits } from '../formats/write-edits.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { findInput } from '../manifest/inputs.ts';
import { withEarlierFilters } from '../manifest/parts.ts';
import type { Manifest } from '../manifest/schema.ts';
import { serverTables } from '../manifest/schema.ts';
import type { Desired } from '../plan/desired.ts';
import { declareServer } from '../resolve/declaration.ts';
import { answerInputs, missingInputs } from '../resolve/inputs.ts';
import { onlyServers } from '../resolve/part.ts';
import { requestFor } from '../resolve/requests.ts';
import { forClients } from '../resolve/resolve.ts';
import type { Ask, SetupRequest } from '../resolve/setup-request.ts';
import type { Literal } from '../secrets/literals.ts';
import { loadManifestFile, loadNearestManifest } from '../sources/load.ts';
import { isMachineFile } from '../sources/machine-file.ts';
import { hasMoreThanServers, serverIn, withoutClients } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { manifestClaims, openManifest, readManifestText, setValue } from '../transform/manifest-text.ts';

/**
 * Adds servers to the project's own mcprig.json, and applies that manifest for them alone. Plain answers go into the
 * manifest, since they end up in the committed files anyway. Undefined if the project has no such file.
 */
export async function addToTeamManifest(
  context: Context,
  requests: SetupRequest[],
  ask?: Ask,
): Promise<Desired | undefined> {
  const { host, state, project } = context;
  const loaded = await loadNearestManifest(host, state);
  if (!loaded?.source || isMachineFile(host, loaded.source) || requests.some(({ setup }) => hasMoreThanServers(setup)))
    return undefined;
  const { source } = loaded;
  const place = { scope: 'project', project } as const;
  const original = await readManifestText(context, source);
  const editor = openManifest(original, tilde(host, source));
  const [names, literals]: [string[], Literal[]] = [[], []];
  for (const each of requests) {
    const { request, missing } = await answerInputs(context, forClients(each, []), ask);
    const name = request.setup.name as string;
    if (missing.length > 0) throw missingInputs(missing, [name]);
    const declared = declareServer(host, withTeamClients(context, request, loaded.manifest), name);
    const { inputs = {}, ...tables } = withEarlierFilters(declared, loaded.written, name);
    for (const table of serverTables) setValue(editor, [table, name], valueAt(tables[table] as Json, [name]));
    for (const [key, input] of Object.entries(inputs))
      if (!findInput(loaded.written, key)) setValue(editor, ['inputs', key], input as Json);
    names.push(name);
    literals.push(...request.literals);
  }
  const { text } = writeEdits(parseJson, editor);
  const edited = await loadManifestFile(
    host,
    source,
    { project: loaded.origin, texts: new Map([[source, text]]) },
    state,
  );
  const whole = requestFor(context, edited, edited.manifest.name, place);
  const own = {
    ...whole,
    setup: { ...whole.setup, follows: whole.before?.follows ?? true },
    literals: [...literals, ...whole.literals],
    hasFixedClients: true,
    isForeign: requests.some(({ setup }) => setup.record),
  };
  const { id } = whole.setup;
  return {
    setups: [onlyServers(own, names, whole.before)],
    changes: [{ id, claims: manifestClaims(source, original, text, names) }],
    together: [[id]],
  };
}

/** Gives the setup the clients from the flags or the pasted text, as the team's manifest will list them. */
function withTeamClients({ options }: Context, { setup }: SetupRequest, team: Manifest): Setup {
  const name = setup.name as string;
  const earlier = serverIn(team, name);
  const pasted = team.clients ? [] : (setup.manifest.clients ?? []);
  const asked = options.clients.length > 0 ? options.clients : pasted;
  const named = unique([
    ...(earlier?.when?.client ?? (earlier && asked.length > 0 ? (team.clients ?? []) : [])),
    ...asked,
  ]);
  const isAsListed = named.length === 0 || equal(named.toSorted(), team.clients?.toSorted());
  const leftOut = Object.entries(earlier?.clients ?? {}).flatMap(([id, part]) =>
    part === false && !asked.includes(id) ? [id] : [],
  );
  return withoutClients(
    {
      ...setup,
      record: undefined,
      follows: isAsListed,
      named,
      excluded: [],
      via: options.via && { [name]: options.via },
    },
    [...leftOut, ...options.skipClients],
  );
}
