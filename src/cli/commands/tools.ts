import { clientById } from '../../clients/registry.ts';
import type { ServerTools } from '../../commands/tools.ts';
import { entriesToList, listToolsJobs, totalByClient } from '../../commands/tools.ts';
import { mapJsonTexts } from '../../formats/value.ts';
import { oneLine, printable } from '../../formats/words.ts';
import { note } from '../../host/diagnostic.ts';
import { exit, interruption } from '../../host/failure.ts';
import { cached } from '../../host/memo.ts';
import { secretsInEntries } from '../../inventory/scan.ts';
import { inspectingContext } from '../../pipeline/context.ts';
import { jsonError } from '../../pipeline/document.ts';
import { createRedactor, forOutput } from '../../pipeline/output.ts';
import { warnOfCount } from '../../probe/tool-problems.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';
import { confirm } from '../questions.ts';
import { failureLines, printNotes } from '../render/diagnostics.ts';
import { printDocument } from '../render/terminal.ts';
import { overviewLines, toolLines } from '../render/tools.ts';
import { askToStart, startServers } from '../starting.ts';

/** The most tools offered in the prompt; more would not fit. Those that cost the most tokens come first. */
const CHOICES = 200;

export async function tools(invocation: Invocation, names: string[]): Promise<number> {
  const { host, terminal } = invocation;
  const start = inspectingContext(host, readOptions(invocation, 'check'));
  const { value: context } = start;
  const { value: entries, diagnostics } = await entriesToList(context, names);
  const listed = await startServers(invocation, listToolsJobs(context, entries, await askToStart(invocation, entries)));
  if (host.signal.aborted) throw interruption();

  const hidden = createRedactor(host, () => secretsInEntries(entries));
  // Redact before truncating, since a truncated secret would no longer be recognised.
  const servers = mapJsonTexts(listed.value, cached(hidden)).toSorted((a, b) => b.tokens - a.tokens);
  const totals = totalByClient(servers);
  const crowded = totals.flatMap(({ id, tools: count }) =>
    warnOfCount(clientById(id), count).map(({ code, message }) =>
      note('warn', code, `${clientById(id).name}: ${message}`, id),
    ),
  );
  const errors = forOutput([...diagnostics, ...listed.diagnostics], hidden);
  const exitCode = errors.length > 0 ? exit.failed : exit.ok;

  if (entries.length === 0) terminal.say('No server is switched on here. To add one, see: mcprig add --help');
  else if (servers.length > 0 && !terminal.json) {
    const lines =
      names.length > 0
        ? servers.flatMap((server) => toolLines(terminal, server))
        : [...overviewLines(terminal, servers, totals), ''];
    terminal.say(lines, 'Tokens are estimates, for a client that loads all its tools.');
  }
  const notes = printNotes(invocation, [...start.diagnostics, ...crowded]);
  terminal.complain(errors.flatMap((error) => failureLines(terminal, error)));
  if (terminal.json)
    printDocument(terminal, exitCode, {
      servers,
      clients: totals,
      notes,
      errors: errors.map(jsonError),
    });
  if (servers.every((server) => server.tools.length === 0)) return exitCode;
  if (terminal.interactive && !invocation.flags.yes) return (await offerToHide(invocation, servers)) || exitCode;
  terminal.say(
    names.length > 0
      ? 'To hide a tool, run: mcprig edit NAME --deny-tool TOOL'
      : "For a server's tools, run: mcprig tools NAME",
  );
  return exitCode;
}

/** Asks which tools to hide, then runs `edit --deny-tool` with its preview and consent. */
async function offerToHide(invocation: Invocation, all: ServerTools[]): Promise<number> {
  const { host, flags } = invocation;
  if (!(await confirm(host, 'Hide some tools?', false))) return exit.ok;
  const [{ choose, prompt }, { edit }] = await Promise.all([import('../prompts.ts'), import('./change.ts')]);
  const servers = all.filter((server) => server.tools.length > 0);
  const server = servers[
    servers.length > 1
      ? await choose(
          host,
          'From which server?',
          servers.map(({ name }) => oneLine(name)),
        )
      : 0
  ] as ServerTools;
  const offered = server.tools.filter(({ hiddenIn }) => hiddenIn.length < server.clients.length).slice(0, CHOICES);
  const chosen =
    offered.length === 0
      ? []
      : await prompt<string[]>(host, {
          type: 'multiselect',
          message: 'Which tools should be hidden?',
          hint: '(space toggles, enter accepts)',
          choices: offered.map(({ name, tokens }, at) => ({
            name: String(at),
            message: `${printable(name, 60)} (${tokens} tokens)`,
          })),
        });
  const denyTool = chosen.map((at) => offered[Number(at)]?.name as string);
  return denyTool.length > 0 ? edit({ ...invocation, flags: { ...flags, denyTool } }, server.name, []) : exit.ok;
}
