import type { Command, Option } from 'commander';
import { clients } from '../../clients/registry.ts';
import { quotePosix } from '../../formats/shell.ts';
import { exit } from '../../host/failure.ts';
import type { Invocation } from '../flags.ts';

/** A command by its words after `mcprig`, with what may follow it. */
interface Level {
  path: string;
  words: string[];
  options: readonly Option[];
}

/** Scripts made from the command definitions, so that they cannot fall behind. */
export function completionsOf(
  program: Command,
): (invocation: Invocation, shell: 'bash' | 'zsh' | 'fish') => Promise<number> {
  return async ({ terminal }, shell) => {
    const levels = levelsOf(program, []);
    terminal.print(`${(shell === 'fish' ? fish(levels) : posix(levels, shell)).join('\n')}\n`);
    return exit.ok;
  };
}

function levelsOf(command: Command, names: string[]): Level[] {
  const choices = command.registeredArguments.flatMap(
    (argument) => argument.argChoices ?? (argument.name() === 'manifest' ? ['builtin:memory'] : []),
  );
  const words = [...command.commands.map((each) => each.name()), ...choices];
  const own = { path: names.join(' '), words, options: command.options.filter((option) => !option.hidden) };
  return [...command.commands.flatMap((each) => levelsOf(each, [...names, each.name()])), own];
}

function valuesOf(option: Option): string[] | undefined {
  return /client$|^--from$/.test(option.long ?? '') && option.flags.match(/<(?:id|client)>/)
    ? clients.map((client) => client.id)
    : option.argChoices;
}

function posix(levels: Level[], shell: 'bash' | 'zsh'): string[] {
  const withValues = new Map(
    levels.flatMap(({ options }) =>
      options.flatMap((option) => (valuesOf(option) ? [[option.long, option] as const] : [])),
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
    ...levels.map(({ path, words, options }) => {
      const offered = [...words, ...options.map((option) => option.long), '--help'].join(' ');
      return `    ${path ? `'${path} '` : ''}*) offered='${offered}' ;;`;
    }),
    '  esac',
    `  case "${previous}" in`,
    ...[...withValues.values()].map(
      (option) =>
        `    ${[option.short, option.long].filter(Boolean).join('|')}) offered='${valuesOf(option)?.join(' ')}' ;;`,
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
  return levels.flatMap(({ path, words, options }) => {
    const seen = path
      ? path.split(' ').map((word) => `__fish_seen_subcommand_from ${word}`)
      : ['__fish_use_subcommand'];
    const complete = (conditions: string[]): string => `complete -c mcprig -n '${conditions.join('; and ')}'`;
    const unseen = path ? [`not __fish_seen_subcommand_from ${words.join(' ')}`] : [];
    return [
      ...(words.length > 0
        ? [`${complete([...seen, ...unseen])}${words.includes('builtin:memory') ? '' : ' -f'} -a '${words.join(' ')}'`]
        : []),
      ...options.map((option) => {
        const value = valuesOf(option) ? ` -x -a '${valuesOf(option)?.join(' ')}'` : option.required ? ' -r' : '';
        return `${complete(seen)} -l ${option.long?.slice(2)}${value} -d ${quotePosix(option.description)}`;
      }),
    ];
  });
}
