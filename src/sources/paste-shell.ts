import { type AddOption, findAddOption, repeatedValue } from '../clients/add-command.ts';
import { clients } from '../clients/registry.ts';
import { programName } from '../formats/shell.ts';
import { readCommand, type Substitution, type Word } from '../formats/shell-script.ts';
import { type Span, splice, TextError } from '../formats/syntax.ts';
import { compact, equal, isEmpty, type JsonMap, unique, uniqueBy, valueAt } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { referenceTo } from '../manifest/inputs.ts';
import { isPlaceholder } from '../secrets/placeholders.ts';
import { redact } from '../secrets/redact.ts';
import { readConfig } from './paste-config.ts';
import { parsePastedJson } from './paste-json.ts';
import type { Pasted } from './pasted.ts';
import { nameFor } from './references.ts';

/** A line that adds a server with a client's own command, after any prompt sign and assignments. */
const addLine =
  /^[ \t]*(?:(?:[$>%❯]|PS[^>\n]*>)[ \t]+)?(?=(?:\w+=\S*[ \t]+)*[\w./\\-]+[ \t]+(?:(?:mcp|--mcp)[ \t]+add(?:-json)?|--add-mcp)(?![\w-]))|(?=[\w-]{1,64} mcp add)(?<=(?:&&|;)[ \t]*)/gm;
const assignmentLine = /^[ \t]*(?:\$[ \t]+)?(?:export[ \t]+)?(?=[A-Za-z_]\w*=)/gm;

export function hasAddLine(text: string): boolean {
  return /mcp[ \t]+add|--add-mcp/.test(text) && text.search(addLine) !== -1;
}

/** Reads the `mcp add` commands in shell text. What the shell would fill in becomes an input. */
export function readAddLines(text: string): Pasted {
  const inputs: JsonMap = {};
  const assigned = new Map<string, string>();
  const diagnostics: Diagnostic[] = [];
  const textOf = (word: Word, server: string): string =>
    word.reduce<string>(
      (done, part) =>
        done + (typeof part === 'string' ? part : substituted(part, { before: done, server, assigned, inputs })),
      '',
    );

  const starts = [assignmentLine, addLine].flatMap((pattern) =>
    [...text.matchAll(pattern)].map((match) => match.index + match[0].length),
  );
  const pastes: Pasted[] = [];
  const read: Span[] = [];
  for (const start of unique(starts).sort((a, b) => a - b)) {
    if (start < (read.at(-1)?.end ?? 0)) continue;
    const { words, end } = readCommand(text, start);
    read.push({ start, end });
    const first = words.findIndex(([head]) => typeof head !== 'string' || !/^[A-Za-z_]\w*=/.test(head));
    for (const word of words.slice(0, first === -1 ? undefined : first)) {
      // A value that the shell would have to work out is asked for under the variable's own name.
      const [, name = '', value = ''] = /^(\w+)=(.*)$/s.exec(word[0] as string) ?? [];
      if (word.length === 1 && !isPlaceholder(value, name)) assigned.set(name, value);
    }
    if (first !== -1 && hasAddLine(text.slice(start, end))) {
      const server = words
        .slice(first + 3)
        .flatMap((word) => (typeof word[0] === 'string' && /^\w[\w.-]*$/.test(word[0]) ? word[0] : []))
        .find((word) => !/^(?:user|local|project|http|sse|stdio)$/.test(word));
      // After `-e NAME=value`, "$NAME" means the server's own variable, though a shell would not see it.
      for (const [at, word] of words.entries()) {
        const name = word.every((part) => typeof part === 'string') && /^(\w+)=/.exec(word.join(''))?.[1];
        if (name && /^(?:-e|--env)$/.test(String(words[at - 1]?.[0])) && !assigned.has(name))
          assigned.set(name, `\${${name}}`);
      }
      pastes.push(readAddCommand(words.slice(first).map((word) => textOf(word, server ?? 'server'))));
    }
  }
  const rest = splice(
    text,
    read.map((span) => ({ ...span, insert: '' })),
  );
  if (/^[ \t]*(?:\$[ \t]+)?(?!export\s*$)[A-Za-z]/m.test(rest))
    diagnostics.push(
      note('warn', 'setting-dropped', 'Only the `mcp add` command was read. Nothing else in the text was run.'),
    );
  const merged = mergePastes(pastes);
  const declared = { ...inputs, ...(merged.value.inputs as object) };
  return {
    ...merged,
    value: { ...merged.value, ...(!isEmpty(declared) && { inputs: declared }) },
    diagnostics: [...merged.diagnostics, ...diagnostics],
  };
}

/** Merges several commands or links into one manifest. If several add the same server, the first is used. */
export function mergePastes(pastes: Pasted[]): Pasted {
  const [first] = pastes;
  if (!first)
    throw new TextError('the command that adds a server could not be read', undefined, 'Paste that command alone.');
  const nameOf = ({ value }: Pasted): string => Object.keys(value.mcpServers as object).join(', ');
  const kept = uniqueBy(pastes, nameOf);
  const passed = pastes.filter((each) => !kept.some((own) => equal(own.value.mcpServers, each.value.mcpServers)));
  const tables = ['inputs', 'mcpServers', 'denyTools', 'onlyTools'].flatMap((key) =>
    kept.some(({ value }) => value[key]) ? [[key, Object.assign({}, ...kept.map(({ value }) => value[key]))]] : [],
  );
  const diagnostics = [
    ...kept.flatMap((each) => each.diagnostics),
    ...passed.map((each) =>
      note(
        'warn',
        'ambiguous',
        `The text adds ${nameOf(each)} in several ways. The first is used; to choose another, paste it alone.`,
      ),
    ),
  ];
  return { ...first, value: { ...first.value, ...Object.fromEntries(tables) }, diagnostics };
}

function substituted(
  part: Substitution,
  scope: { before: string; server: string; assigned: Map<string, string>; inputs: JsonMap },
): string {
  const { before, server, assigned, inputs } = scope;
  if ('variable' in part && assigned.has(part.variable)) return assigned.get(part.variable) as string;
  if ('variable' in part && /^(?:HOME|USERPROFILE)$/.test(part.variable)) return '${home}';
  if ('variable' in part ? part.variable === 'PWD' : /^\s*(?:pwd|git rev-parse --show-toplevel)\s*$/.test(part.command))
    return '${project}';
  if ('variable' in part) {
    inputs[part.variable] ??= compact({
      description: `The variable ${part.variable}`,
      fromEnv: true,
      default: part.fallback,
    });
    return referenceTo(part.variable);
  }
  const label = /([A-Za-z_][\w-]*)"?[=:] ?"?(?:Bearer )?$/.exec(before)?.[1] ?? '';
  const base = /^[A-Z][A-Z0-9_]*$/.test(label) ? label : nameFor('', { kind: 'arg', name: label, server });
  const description = `The output of: ${part.command}`;
  let name = base;
  for (let count = 2; name in inputs && valueAt(inputs[name], ['description']) !== description; count++)
    name = `${base}_${count}`;
  inputs[name] = compact({
    description,
    fromEnv: base === label || undefined,
    secret: /token|secret|password|key/i.test(part.command) || undefined,
  });
  return referenceTo(name);
}

function readAddCommand([program = '', ...words]: string[]): Pasted {
  const client = clients.find(({ detect }) => detect?.commands?.includes(programName(program)));
  const isEditor = words[0] === '--add-mcp';
  const recognised = `a \`${[programName(program), ...words.slice(0, isEditor ? 1 : 2)].join(' ')}\` command`;
  if (isEditor) return { ...fromJson(words[1], undefined), recognised };

  const { options, positional, diagnostics } = parseAddWords(words.slice(2));
  const last = (option: AddOption): string | undefined => options.get(option)?.at(-1);
  const name = last('name') ?? positional.shift();
  if (name === undefined) throw new TextError('the command has no server name', undefined, 'Copy the whole command.');
  const pasted = words[1] === 'add-json' ? fromJson(positional[0], name) : fromOptions(name, positional, options);
  const scope = last('scope')?.replace('global', 'user').replace('workspace', 'project');
  // A team's files are written only for the clients that are named.
  const value = {
    ...pasted.value,
    ...compact({ scope, clients: scope === 'project' && client ? [client.id] : undefined }),
  };
  return { ...pasted, value, recognised, diagnostics: [...pasted.diagnostics, ...diagnostics] };
}

function parseAddWords(words: string[]): {
  options: Map<AddOption, string[]>;
  positional: string[];
  diagnostics: Diagnostic[];
} {
  const options = new Map<AddOption, string[]>();
  const positional: string[] = [];
  const diagnostics: Diagnostic[] = [];
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') positional.push(...rest.splice(0));
    const [, flag = '', attached] = /^(--[\w-]+|-[A-Za-z])(?:=(.*))?$/s.exec(word) ?? [];
    const option = findAddOption(flag);
    // After the server's command, only a flag that clearly is the client's is taken from its arguments.
    const isAfterCommand = positional.length >= 2 && !/^(?:https?:|\{)/.test(positional[1] as string);
    const fits: Partial<Record<AddOption, RegExp>> = {
      scope: /^(?:user|local|project)$/,
      ...repeatedValue,
      onlyTools: /^/,
      denyTools: /^/,
    };
    const isOurs =
      option &&
      (!isAfterCommand ||
        (flag !== '--tools' &&
          fits[option]?.test(attached ?? rest[0] ?? '') &&
          !/^(?:docker|podman)$/.test(positional[1] as string)) ||
        (option === 'scope' && fits.scope?.test(attached ?? rest[0] ?? '')));
    if (!isOurs && flag && !isAfterCommand)
      throw new TextError(
        `the command has an option ${flag}, which mcprig does not know`,
        undefined,
        "If the option is for the server, put -- before the server's command.",
      );
    if (!isOurs && word !== '--') positional.push(word);
    if (!isOurs || option === 'ignored') continue;
    if (option === 'otherSwitch' || option === 'otherValue')
      diagnostics.push(note('warn', 'setting-dropped', `${flag} is not carried over.`));
    if (option === 'otherSwitch') continue;
    const values = [attached ?? rest.shift()];
    if (values[0] === undefined) throw new TextError(`${flag} has no value`, undefined, 'Copy the whole command.');
    while (repeatedValue[option]?.test(rest[0] ?? '')) values.push(rest.shift());
    options.set(option, [...(options.get(option) ?? []), ...(values as string[])]);
  }
  return { options, positional, diagnostics };
}

function fromOptions(name: string, positional: string[], options: Map<AddOption, string[]>): Pasted {
  const last = (option: AddOption): string | undefined => options.get(option)?.at(-1);
  const pairs = (option: AddOption, shape: RegExp): JsonMap =>
    Object.fromEntries(
      (options.get(option) ?? []).map((text) => {
        // `-e NAME` passes the variable on.
        const [, key = text, value = `\${${text}}`] = shape.exec(text) ?? [];
        return [key, value];
      }),
    );
  const list = (option: AddOption): string[] | undefined =>
    options.get(option)?.flatMap((text) => text.split(',').map((tool) => tool.trim()));
  const [target, ...args] = [last('url') ?? last('command') ?? [], positional].flat();
  if (target === undefined)
    throw new TextError(
      `the command gives "${name}" neither a program nor a URL`,
      undefined,
      'Copy the whole command.',
    );
  const isRemote = last('url') !== undefined || /^https?:\/\//.test(target) || /http|sse/.test(last('transport') ?? '');
  if (isRemote && args.length > 0)
    throw new TextError(
      `the command has more words after the URL: ${redact(args.join(' '))}`,
      undefined,
      'Put each header in quotes.',
    );
  const bearer = last('bearerVariable');
  const headers = {
    ...pairs('header', /^([^=:]+)(?:=|: *)(.*)$/s),
    ...(bearer && { Authorization: `Bearer \${${bearer}}` }),
  };
  const port = last('callbackPort');
  const entry = compact({
    ...(isRemote ? { url: target, type: last('transport') } : { command: target, args }),
    headers,
    env: pairs('env', /^([^=]+)=(.*)$/s),
    timeoutMs: last('timeout') && Number(last('timeout')),
    includeTools: list('onlyTools'),
    excludeTools: list('denyTools'),
    description: last('description'),
    oauth: compact({ clientId: last('clientId'), callbackPort: port && Number(port) }),
  });
  return readConfig({ [name]: entry }, 'json') as Pasted;
}

/** An entry as JSON: named, or with its name inside. */
function fromJson(json: string | undefined, name: string | undefined): Pasted {
  // On Windows the quotes inside are escaped once more, or repeated.
  const [, quote = '"'] = /^\{\s*(\\"|"{2,3}(?=\w))/.exec(json ?? '') ?? [];
  const { value } = parsePastedJson((json ?? '').replaceAll(quote, '"'));
  return fromEntry(value, name);
}

export function fromEntry(value: JsonMap, name: string | undefined): Pasted {
  const pasted = readConfig(name ? { ...value, name } : value, 'json');
  const inner = pasted?.value.mcpServers ? pasted : readConfig(value, 'json');
  if (!inner?.value.mcpServers)
    throw new TextError(
      'its JSON has neither a command nor a URL',
      undefined,
      "Look for the server's block in its README.",
    );
  return inner;
}
