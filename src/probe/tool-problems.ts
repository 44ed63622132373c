import type { Client } from '../clients/client.ts';
import type { ServerSpec } from '../clients/spec.ts';
import type { SchemaFault } from '../clients/tool-rules.ts';
import { plainName, usualToolRules } from '../clients/tool-rules.ts';
import { quotePosix } from '../formats/shell.ts';
import { groupBy } from '../formats/value.ts';
import { matchesWildcard, plural, printable } from '../formats/words.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { note } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { entryName } from '../inventory/config-files.ts';
import { fault } from '../inventory/launcher-faults.ts';
import type { ClientEntry } from '../launch/as-client.ts';
import type { Tool } from './listing.ts';
import { findSchemaFaults } from './schema-faults.ts';

// What a client's rules do to a server's tools. The probe, `doctor` and `tools` all use this.

/** Why a tool, or with it the whole server, does not reach a client's model. */
export interface ToolProblem {
  tool: Tool;
  code: 'server-dropped' | 'tool-dropped';
  reason: string;
  fix: string;
}

const SHOWN = 3;
const FOR_AUTHOR = 'Update the server, or ask its author to correct that.';

export function findToolProblems(server: string, tools: Tool[], client: Client): ToolProblem[] {
  const { dropsServer = [], dropsTool = [], nameFor, maxName, keeps } = client.tools ?? usualToolRules;
  const own = entryName(client, server);
  const problems = new Map<Tool, ToolProblem>();
  for (const tool of tools) {
    const faults = findSchemaFaults(tool);
    const [fatal, fault] = [dropsServer, dropsTool].map((list) => list.find((each) => faults.has(each)));
    const excess = nameFor && maxName ? nameFor(own, tool.name).length - maxName : 0;
    const reason = faults.get((fatal ?? fault) as SchemaFault);
    if (reason) problems.set(tool, { tool, code: fatal ? 'server-dropped' : 'tool-dropped', reason, fix: FOR_AUTHOR });
    else if (excess > 0) {
      const fix =
        excess < own.length
          ? `Give the server a name of at most ${plural(own.length - excess, 'character')}: mcprig edit ${quotePosix(server)} --rename NEW`
          : FOR_AUTHOR;
      problems.set(tool, {
        tool,
        code: 'tool-dropped',
        reason: `with the server's name, its name is longer than ${maxName} characters`,
        fix,
      });
    }
  }
  const sound = keeps ? tools.filter((tool) => !problems.has(tool)) : [];
  for (const same of groupBy(sound, ({ name }) => nameFor?.(own, name) ?? name).values()) {
    const [kept, ...lost] = keeps === 'last' ? same.toReversed() : same;
    for (const tool of lost)
      problems.set(tool, {
        tool,
        code: keeps === 'none' ? 'server-dropped' : 'tool-dropped',
        reason: kept?.name === tool.name ? 'the server lists that name twice' : `its name collides with ${kept?.name}`,
        fix: FOR_AUTHOR,
      });
  }
  return [...problems.values()];
}

/** The error for a client that is known to discard the whole server. */
export function findDroppedServer(server: string, tools: Tool[], client: Client): Failure | undefined {
  const fatal = client.tools?.testedWith
    ? findToolProblems(server, tools, client).find(({ code }) => code === 'server-dropped')
    : undefined;
  return (
    fatal &&
    new Failure(
      'server-dropped',
      `${server} starts, but ${client.name} discards all its tools because of ${describeProblem(fatal)}.`,
      `${FOR_AUTHOR} Until then, leave the client out with --skip-client ${client.id}.`,
    )
  );
}

/** Warns about the tools that a client drops from a server. Tools that the user hides are not reported. */
export function warnOfTools(
  server: string,
  tools: Tool[],
  { client, spec }: Pick<ClientEntry, 'client' | 'spec'>,
): Diagnostic[] {
  const isCertain = client.tools?.testedWith !== undefined;
  const problems = findToolProblems(server, tools, client);
  const fatal = problems.find(({ code }) => code === 'server-dropped');
  if (fatal)
    return isCertain
      ? []
      : [
          fault(
            'warn',
            'server-dropped',
            `it may discard all tools of ${server} because of ${describeProblem(fatal)}.`,
            fatal.fix,
          ),
        ];
  const lost = problems.filter(({ tool }) => !isHidden(spec, tool.name));
  return [...groupBy(lost, ({ fix }) => fix.replace(/\d+ characters?/, '')).values()].map((same) => {
    const named = same.slice(0, SHOWN).map(describeProblem).join('; ');
    const more = same.length > SHOWN ? `; and ${same.length - SHOWN} more` : '';
    // The longest name decides how short the server's must be.
    const { fix } = same.reduce((a, b) => (b.tool.name.length > a.tool.name.length ? b : a));
    return fault(
      'warn',
      'tool-dropped',
      `it ${isCertain ? 'drops' : 'may drop'} from ${server}: ${named}${more}.`,
      fix,
    );
  });
}

/** The tools that reach a client's model, as far as its rules are certain. */
export function offeredTools(
  server: string,
  tools: Tool[],
  { client, spec }: Pick<ClientEntry, 'client' | 'spec'>,
): Tool[] {
  const problems = client.tools?.testedWith ? findToolProblems(server, tools, client) : [];
  if (problems.some(({ code }) => code === 'server-dropped')) return [];
  const dropped = new Set(problems.map(({ tool }) => tool));
  return tools.filter((tool) => !dropped.has(tool) && !isHidden(spec, tool.name));
}

/** A misspelled name in a filter hides the wrong tools, or none. */
export function warnOfUnknownFilters(
  server: string,
  tools: Tool[],
  { denyTools = [], onlyTools = [] }: ServerSpec,
): Diagnostic[] {
  const names = new Set(tools.flatMap(({ name }) => [name, plainName(name)]));
  return [...denyTools, ...onlyTools]
    .filter((rule) => !rule.includes('*') && !names.has(rule))
    .map((rule) =>
      note(
        'warn',
        'unknown-tool',
        `${server} has no tool "${printable(rule)}" to filter. See: mcprig tools ${quotePosix(server)}`,
      ),
    );
}

/** Warns if `count` tools is more than the client supports. */
export function warnOfCount(client: Client, count: number): Diagnostic[] {
  const limit = client.tools?.maxTools ?? Number.POSITIVE_INFINITY;
  const message = `it is offered ${count} tools, and is reported to take at most ${limit}.`;
  return count > limit ? [fault('warn', 'too-many-tools', message, 'To hide some, see: mcprig tools')] : [];
}

/** Whether an entry's filters hide a tool. A rule may have `*`, and `_` for a character that its client replaces. */
export function isHidden(
  { denyTools = [], onlyTools }: Pick<ServerSpec, 'denyTools' | 'onlyTools'> = {},
  tool: string,
): boolean {
  const matches = (rule: string): boolean => matchesWildcard(rule, tool) || matchesWildcard(rule, plainName(tool));
  // opencode stores a tool allowlist as a deny rule for `*` with exceptions.
  const denied = denyTools.filter((rule) => !(onlyTools && rule === '*'));
  return denied.some(matches) || (onlyTools !== undefined && !onlyTools.some(matches));
}

function describeProblem({ tool, reason }: ToolProblem): string {
  return printable(`the tool ${tool.name.slice(0, 140)} (${reason})`);
}
