import type { Command, Option } from 'commander';
import { clients } from '../../clients/registry.ts';
import { quotePosix } from '../../formats/shell.ts';
import { unique } from '../../formats/value.ts';
import { exit } from '../../host/failure.ts';
import { scan } from '../../inventory/scan.ts';
import { inspectingContext } from '../../pipeline/context.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';

/** One command or subcommand: its words after `mcprig`, and the completions that may follow. */
interface Level {
  path: string;
  words: string[];
  options: readonly Option[];
  /** Whether its arguments are the names of servers. */
  takesServers: boolean;
}

const listServers = 'mcprig server-names 2>/dev/null';

/** Generates completion scripts from the command definitions, so that they cannot go out of date. */
export function createCompletionsHandler(
  program: Command,
): (invocation: Invocation, shell: 'bash' | 'zsh' | 'fish') => Promise<number> {
  return async ({ terminal }, shell) => {
    const levels = listLevels(program, []);
    terminal.print(`${(shell === 'fish' ? fish(levels) : posix(levels, shell)).join('\n')}\n`);
    return exit.ok;
  };
}

/**
 * Prints server names for the completion scripts. A name may come from a cloned repository, so names that a shell could
 * expand are left out.
 */
export async function serverNames(invocation: Invocation): Promise<number> {
  const { entries } = await scan(inspectingContext(invocation.host, readOptions(invocation, 'check')).value);
  const names = unique(entries.map(({ name }) => name)).filter((name) => /^\w[\w.@/+-]*$/.test(name));
  invocation.terminal.print(names.map((name) => `${name}\n`).join(''));
  return exit.ok;
}

function listLevels(command: Command, names: string[]): Level[] {
  const choices = command.registeredArguments.flatMap(
    (argument) => argument.argChoices ?? (argument.name() === 'manifest' ? ['builtin:memory'] : []),
  );
  const commands = command.commands.filter((each) => each.description() !== '');
  const own = {
    path: names.join(' '),
    words: [...commands.map((each) => each.name()), ...choices],
    options: command.options.filter((option) => !option.hidden),
    takesServers: names[0] !== 'add' && /^(?:names?|server)$/.test(command.registeredArguments[0]?.name() ?? ''),
  };
  return [...commands.flatMap((each) => listLevels(each, [...names, each.name()])), own];
}

function listValues(option: Option): string[] | undefined {
  return /client$|^--from$/.test(option.long ?? '') && option.flags.match(/<(?:id|client)>/)
    ? clients.map((client) => client.id)
    : option.argChoices;
}

function posix(levels: Level[], shell: 'bash' | 'zsh'): string[] {
  const withValues = new Map(
    levels.flatMap(({ options }) =>
      options.flatMap((option) => (listValues(option) ? [[option.long, option] as const] : [])),
    ),
  );
  const [line, previous] =
    shell === 'bash'
      ? ['${COMP_WORDS[*]:1:COMP_CWORD-1}', '${COMP_WORDS[COMP_CWORD-1]}']
      : ['${words[2,CURRENT-1]}', '${words[CURRENT-1]}'];
  return [
    ...(shell === 'zsh' ? ['#compdef mcprig'] : []),
    '_mcprig() {',
    '  local offered',
    `  case "${line} " in`,
    ...levels.map(({ path, words, options, takesServers }) => {
      const offered = [...words, ...options.map((option) => option.long), '--help'].join(' ');
      return `    ${path ? `'${path} '` : ''}*) offered="${takesServers ? `$(${listServers}) ` : ''}${offered}" ;;`;
    }),
    '  esac',
    `  case "${previous}" in`,
    ...[...withValues.values()].map(
      (option) =>
        `    ${[option.short, option.long].filter(Boolean).join('|')}) offered='${listValues(option)?.join(' ')}' ;;`,
    ),
    '  esac',
    shell === 'bash'
      ? '  COMPREPLY=($(compgen -W "$offered" -- "${COMP_WORDS[COMP_CWORD]}"))'
      : '  compadd -- ${=offered} || _files',
    '}',
    shell === 'bash'
      ? 'complete -o default -F _mcprig mcprig'
      : 'if [ "$funcstack[1]" = _mcprig ]; then _mcprig; else compdef _mcprig mcprig; fi',
  ];
}

function fish(levels: Level[]): string[] {
  return levels.flatMap(({ path, words, options, takesServers }) => {
    const seen = path
      ? path.split(' ').map((word) => `__fish_seen_subcommand_from ${word}`)
      : ['__fish_use_subcommand'];
    const complete = (conditions: string[]): string => `complete -c mcprig -n '${conditions.join('; and ')}'`;
    const unseen = path ? [`not __fish_seen_subcommand_from ${words.join(' ')}`] : [];
    return [
      ...(words.length > 0
        ? [`${complete([...seen, ...unseen])}${words.includes('builtin:memory') ? '' : ' -f'} -a '${words.join(' ')}'`]
        : []),
      ...(takesServers ? [`${complete(seen)} -f -a '(${listServers})'`] : []),
      ...options.map((option) => {
        const value = listValues(option) ? ` -x -a '${listValues(option)?.join(' ')}'` : option.required ? ' -r' : '';
        return `${complete(seen)} -l ${option.long?.slice(2)}${value} -d ${quotePosix(option.description)}`;
      }),
    ];
  });
}
