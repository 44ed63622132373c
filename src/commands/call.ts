import type { ServerSpec } from '../clients/spec.ts';
import { quotePosix } from '../formats/shell.ts';
import type { JsonMap } from '../formats/value.ts';
import { isMap } from '../formats/value.ts';
import { plural, printable } from '../formats/words.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { note } from '../host/diagnostic.ts';
import { exit, Failure, usageFailure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import { conflictText, groupByFingerprint } from '../inventory/fingerprint.ts';
import { withManagedFilters } from '../inventory/policy.ts';
import type { Entry } from '../inventory/scan.ts';
import { entriesNamed, pickEffectiveEntries } from '../inventory/select.ts';
import type { Send, Tool } from '../probe/listing.ts';
import { findToolProblems, isHidden } from '../probe/tool-problems.ts';
import type { TypedArguments } from './call-arguments.ts';
import { convertArguments, suggestion } from './call-arguments.ts';
import type { Trial } from './trials.ts';
import { explainFailure, findRefusal, inOrderOfTrial, prepareTrial, runTrials } from './trials.ts';

/** The MCP SDK's limit for a call. */
const CALL_SECONDS = 60;
const WAS_SENT = 'The call was sent once, and may have had its effect.';

/** The entries that a call can use. They all launch the same server, and none hides the tool. */
export async function entriesToCall(context: Context, name: string, tool: string): Promise<Entry[]> {
  const all = pickEffectiveEntries((await entriesNamed(context, [name])).value).map((entry) =>
    withManagedFilters(context, entry),
  );
  const usable = all.filter((entry) => !findRefusal(context, entry, true));
  if (usable.length === 0) throw findRefusal(context, all[0] as Entry, true);
  const hiding = usable.filter(({ spec }) => isHidden(spec, tool));
  if (hiding.length > 0) {
    const other = usable.find((entry) => !hiding.includes(entry));
    throw new Failure(
      'tool-hidden',
      `The tool ${printable(tool)} of ${name} is hidden in ${hiding.map(({ client }) => client.name).join(', ')}.`,
      other
        ? `To call it as a client that offers it, add --client ${other.client.id}.`
        : `To show all its tools, run: mcprig edit ${quotePosix(name)} --all-tools`,
    );
  }
  // No client is chosen for the user: the call could go to production in place of staging.
  const launches = groupByFingerprint(
    context,
    usable.map((entry) => ({
      ...entry,
      spec: { ...(entry.spec as ServerSpec), denyTools: undefined, onlyTools: undefined },
    })),
  );
  if (launches.length > 1) throw usageFailure(conflictText(name, launches), 'Choose one with --client.', 'conflict');
  return inOrderOfTrial(usable);
}

/** Starts the server as this entry's client would, and calls the tool once. The result is as the server wrote it. */
export async function callTool(
  context: Context,
  entry: Entry,
  name: string,
  typed: TypedArguments,
  consented: boolean,
): Promise<Staged<JsonMap>> {
  const refusal = findRefusal(context, entry, consented);
  if (refusal) throw refusal;
  const [trial] = prepareTrial(context, entry) as [Trial];
  const outcome: { isSent?: true; result?: JsonMap; misuse?: unknown } = {};
  const run = async (send: Send, tools: Tool[]): Promise<void> => {
    let args: JsonMap;
    try {
      args = convertArguments(findTool(entry, tools, name), typed);
    } catch (error) {
      outcome.misuse = error;
      return;
    }
    outcome.isSent = true;
    outcome.result = await send('tools/call', { name, arguments: args });
  };
  const seconds = context.options.seconds ?? entry.spec?.timeout ?? CALL_SECONDS;
  const probed = await runTrials(context, [trial], { use: { seconds, run } }).catch((error) => {
    if (!outcome.isSent || error.code !== 'interrupted') throw error;
    throw new Failure('interrupted', 'Interrupted.', WAS_SENT, exit.interrupted);
  });
  if (outcome.misuse) throw outcome.misuse;
  if (outcome.result) return { value: outcome.result, diagnostics: warnIfDropped(entry, probed.tools, name) };
  const failure = explainFailure(trial, probed);
  if (!outcome.isSent) throw failure;
  throw new Failure(
    failure.code === 'probe-failed' ? 'tool-failed' : failure.code,
    failure.message,
    `${WAS_SENT}${failure.code === 'probe-failed' && !probed.cause ? '' : ` ${failure.fix}`}`,
  );
}

/** A call that works here does not prove that the client's model is offered the tool. */
function warnIfDropped({ name: server, client }: Entry, tools: Tool[], name: string): Diagnostic[] {
  const problem = findToolProblems(server, tools, client).find(
    ({ tool, code }) => tool.name === name || code === 'server-dropped',
  );
  const verb = client.tools?.testedWith ? 'does' : 'may';
  return problem
    ? [
        note(
          'warn',
          problem.code,
          `${client.name} ${verb} not offer this tool. See: mcprig tools ${quotePosix(server)}`,
        ),
      ]
    : [];
}

function findTool({ name: server, spec }: Entry, tools: Tool[], name: string): Tool {
  const tool = tools.find((each) => each.name === name);
  if (tool) return tool;
  const offered = tools.map((each) => each.name).filter((each) => !isHidden(spec, each));
  throw usageFailure(
    `${server} has no tool "${printable(name)}".${suggestion(name, offered)}`,
    `See: mcprig tools ${quotePosix(server)}`,
    'unknown-tool',
  );
}

/** The text of a tool result. Other content is summarised by its type, URI and size. */
export function resultText({ content, structuredContent }: JsonMap): string {
  const pieces = (Array.isArray(content) ? content : []).filter(isMap).map((item) => {
    const own = isMap(item.resource) ? item.resource : item;
    if (typeof own.text === 'string') return own.text;
    const data = own.data ?? own.blob;
    const facts = [
      item.type,
      own.mimeType,
      own.uri,
      typeof data === 'string' && plural(Buffer.byteLength(data, 'base64'), 'byte'),
    ];
    return `[${facts.filter((each) => typeof each === 'string').join(', ')}]`;
  });
  return pieces.length === 0 && structuredContent !== undefined
    ? JSON.stringify(structuredContent, null, 2)
    : pieces.join('\n');
}
