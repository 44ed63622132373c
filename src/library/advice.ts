/** Advice is written for the CLI. These rules replace its flags and commands with library options and functions. */
const spellings: [RegExp, string | ((...groups: string[]) => string)][] = [
  [/, or run (?:the command|`mcprig setup`) in a terminal to be asked/g, ''],
  [/--input (\S+?)=\S*?(?=[.,]?(?:\s|$))/g, (_, name) => `\`inputs.${name}\``],
  [/--secret (\w+)/g, (_, name) => `\`secrets: ['${name}']\``],
  [/--scope (user|local|project)/g, (_, scope) => `\`scope: '${scope}'\``],
  [
    /\b([Ee])xport ([A-Z_]\w*(?:, [A-Z_]\w*)*)/g,
    (_, first, names) => `${first === 'E' ? 'Set' : 'set'} ${names} in \`env\``,
  ],
  [/(?<!mcprig [^.]*)--force\b/g, '`force: true`'],
  [/(?<!mcprig [^.]*)--yes\b/g, '`consent: true`'],
  [/(?<!mcprig [^.]*)--allow-http\b/g, '`allowHttp: true`'],
  [/(?<!mcprig [^.]*)--no-probe\b/g, '`probe: false`'],
  [/(?<!mcprig [^.]*)--probe-mcp\b/g, '`probe: true`'],
  [/(?<!mcprig [^.]*)--(client|scope|input)\b/g, (_, name) => `\`${name === 'scope' ? name : `${name}s`}\``],
  [/\b([Aa])dd (?=`)/g, (_, first) => (first === 'A' ? 'Pass ' : 'pass ')],
  [/\brun the command again/g, 'call again'],
  [/\bRun the command again/g, 'Call again'],
  [/\b([Rr])un: mcprig setup(?: --all)?$/g, (_, first) => `${first === 'R' ? 'Call' : 'call'} \`apply\`.`],
  [
    /\b([Rr])un: mcprig (?:migrate apply|doctor --fix)$/g,
    (_, first) => `${first === 'R' ? 'Call' : 'call'} \`migrate\`.`,
  ],
  // The caller's user has no mcprig on PATH.
  [/(?<=: |`)mcprig (?=[a-z])/g, 'npx mcprig '],
];

export function toLibraryAdvice(advice: string): string {
  return spellings.reduce((text, [pattern, spelling]) => text.replaceAll(pattern, spelling as string), advice);
}
