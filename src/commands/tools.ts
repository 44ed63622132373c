import { clients } from '../clients/registry.ts';
import { groupBy } from '../formats/value.ts';
import type { Diagnostic, Job, Staged } from '../host/diagnostic.ts';
import { staged, toDiagnostic } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import { withManagedFilters } from '../inventory/policy.ts';
import type { Entry } from '../inventory/scan.ts';
import { isOff } from '../inventory/scan.ts';
import { entriesNamed, pickEffectiveEntries, selectorHere } from '../inventory/select.ts';
import type { Tool } from '../probe/listing.ts';
import { estimateTokens } from '../probe/listing.ts';
import { launchKey } from '../probe/servers.ts';
import type { ToolProblem } from '../probe/tool-problems.ts';
import { findToolProblems, isHidden, offeredTools } from '../probe/tool-problems.ts';
import type { Trial } from './trials.ts';
import { explainFailure, findRefusal, inOrderOfTrial, prepareTrial, runTrials } from './trials.ts';

export interface ListedTool extends Pick<Tool, 'name' | 'description' | 'inputSchema'> {
  tokens: number;
  /** The ids of the clients whose filters hide it. */
  hiddenIn: string[];
  /** `isCertain` is false for a rule that is known only from reports. */
  problems: { client: string; code: ToolProblem['code']; reason: string; fix: string; isCertain: boolean }[];
}

/** What one server offers, and what that costs if all of it is loaded. */
export interface ServerTools {
  name: string;
  tokens: number;
  tools: ListedTool[];
  /** What reaches each client's model. */
  clients: ClientTotal[];
}

export interface ClientTotal {
  id: string;
  tools: number;
  tokens: number;
}

/** The entries that clients started here would use; with `names`, those of these servers. */
export async function entriesToList(context: Context, names: string[]): Promise<Staged<Entry[]>> {
  const { value: named, diagnostics } = await entriesNamed(context, names);
  const chosen = new Set(named);
  const entries = [...(await selectorHere(context)).servers].flatMap(([name, same]) =>
    pickEffectiveEntries(same.filter((entry) => names.length === 0 || chosen.has(entry))).map((entry) =>
      withManagedFilters(context, { ...entry, name }),
    ),
  );
  return { value: entries.filter((entry) => names.length > 0 || !isOff(entry)), diagnostics };
}

/** One job for each server. It starts each distinct launch once. */
export function listToolsJobs(context: Context, entries: Entry[], consented: boolean): Job<ServerTools[]>[] {
  return [...groupBy(entries, ({ name }) => name)].map(([name, own]) => ({
    title: name,
    async run() {
      const { value: trials, diagnostics } = staged<Trial>(
        inOrderOfTrial(own).flatMap((entry): (Trial | Diagnostic)[] => {
          const refusal = findRefusal(context, entry, consented);
          try {
            return refusal ? [toDiagnostic(refusal)] : prepareTrial(context, entry);
          } catch (error) {
            return [toDiagnostic(error)];
          }
        }),
      );
      const listings: [Entry, Tool[]][] = [];
      for (const group of groupBy(trials, ({ expanded }) =>
        JSON.stringify(launchKey(context.host, expanded)),
      ).values()) {
        const probed = await runTrials(context, group);
        if (probed.status === 'ok') listings.push(...group.map(({ entry }): [Entry, Tool[]] => [entry, probed.tools]));
        else diagnostics.push(toDiagnostic(explainFailure(group[0] as Trial, probed)));
      }
      return listings.length > 0
        ? { value: [summarise(name, listings)], diagnostics: diagnostics.filter(({ code }) => code !== 'switched-off') }
        : { value: [], diagnostics };
    },
  }));
}

function summarise(name: string, listings: [Entry, Tool[]][]): ServerTools {
  const listed = new Map<string, ListedTool>();
  const totals = listings.map(([entry, tools]): ClientTotal => {
    const { client, spec } = entry;
    const rows = new Map<Tool, ListedTool>();
    // A server may list one name twice.
    for (const same of groupBy(tools, (tool) => tool.name).values()) {
      for (const [at, tool] of same.entries()) {
        const { description = '', inputSchema = null } = tool;
        const key = `${at} ${tool.name}`;
        const row = listed.get(key) ?? {
          name: tool.name,
          description,
          inputSchema,
          tokens: estimateTokens(tool),
          hiddenIn: [],
          problems: [],
        };
        if (isHidden(spec, tool.name)) row.hiddenIn.push(client.id);
        listed.set(key, row);
        rows.set(tool, row);
      }
    }
    const isCertain = client.tools?.testedWith !== undefined;
    for (const { tool, ...problem } of findToolProblems(name, tools, client))
      rows.get(tool)?.problems.push({ client: client.id, ...problem, isCertain });
    const offered = offeredTools(name, tools, entry);
    return { id: client.id, tools: offered.length, tokens: sum(offered.map((tool) => rows.get(tool)?.tokens ?? 0)) };
  });
  const tools = [...listed.values()].sort((a, b) => b.tokens - a.tokens);
  return { name, tokens: sum(tools.map(({ tokens }) => tokens)), tools, clients: totals };
}

/** What each client's model gets from all these servers. */
export function totalByClient(servers: ServerTools[]): ClientTotal[] {
  const byId = groupBy(
    servers.flatMap((server) => server.clients),
    ({ id }) => id,
  );
  return clients.flatMap(({ id }) => {
    const own = byId.get(id);
    return own ? [{ id, tools: sum(own.map(({ tools }) => tools)), tokens: sum(own.map(({ tokens }) => tokens)) }] : [];
  });
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}
