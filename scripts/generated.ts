// The files that are made from the source. `npm run generate` writes them, and a test keeps them current.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { toJSONSchema } from 'zod/mini';
import type { ByScope, Client } from '../src/clients/client.ts';
import { type PathContext, pathContext } from '../src/clients/paths.ts';
import { clients } from '../src/clients/registry.ts';
import { groupBy } from '../src/formats/value.ts';
import { codes } from '../src/host/codes.ts';
import { writtenSchema } from '../src/manifest/schema.ts';
import { testedVersions } from '../test/real-clients/support/installed.ts';

export function generatedFiles(): Record<string, string> {
  const schema = { title: 'mcprig manifest', ...toJSONSchema(writtenSchema(), { target: 'draft-7' }) };
  return {
    'mcprig.schema.json': `${JSON.stringify(schema, null, 2)}\n`,
    'src/library/manifest.ts': manifestType(schema),
    'docs/clients.md': clientsPage(),
    'docs/codes.md': codesPage(),
  };
}

type Schema = Record<string, never>;

/** The library's type for a manifest. It has no imports, so that the package's declarations stand alone. */
function manifestType(schema: object): string {
  const typeOf = (
    { anyOf, type, properties, required, additionalProperties, items, ...rest }: Schema,
    indent: string,
  ): string => {
    const values: unknown[] | undefined = rest.enum ?? ('const' in rest ? [rest.const] : undefined);
    if (anyOf) return (anyOf as Schema[]).map((each) => typeOf(each, indent)).join(' | ');
    if (values) return values.map((each) => JSON.stringify(each)).join(' | ');
    if (type === 'array') return `Array<${typeOf(items as never, indent)}>`;
    if (type !== 'object') return type === 'integer' ? 'number' : [type ?? 'unknown'].flat().join(' | ');
    if (!properties) return `Record<string, ${typeOf(additionalProperties ?? {}, indent)}>`;
    const fields = Object.entries<Schema>(properties).map(([key, field]) => {
      const comment = field.description ? `${indent}  /** ${field.description} */\n` : '';
      return `${comment}${indent}  ${key}${(required as string[] | undefined)?.includes(key) ? '' : '?'}: ${typeOf(field, `${indent}  `)};\n`;
    });
    return `{\n${fields.join('')}${indent}}`;
  };
  const { mcpServers, ...others } = (schema as { properties: Record<string, Schema> }).properties;
  const [server] = (mcpServers as unknown as { additionalProperties: { anyOf: Schema[] } }).additionalProperties.anyOf;
  const servers = { ...mcpServers, additionalProperties: { type: 'Server | Server[]' } };
  const manifest = { type: 'object', properties: { ...others, mcpServers: servers } };
  return `// Made from src/manifest/schema.ts by \`npm run generate\`.

export interface Manifest ${typeOf(manifest as never, '')}

export interface Server ${typeOf(server as Schema, '')}
`;
}

function codesPage(): string {
  const rows = Object.entries(codes).map(([name, meaning]) => `| \`${name}\` | ${meaning} |`);
  return `<!-- Made from src/host/codes.ts by \`npm run generate\`. -->

# Codes

With \`--json\`, each error, each note and each of \`doctor\`'s faults has one of these as its \`code\`. Codes stay; messages may be reworded.

| Code | Meaning |
| --- | --- |
${rows.join('\n')}
`;
}

function clientsPage(): string {
  const servers = table(['Id', 'Client', 'Known from', 'User file', 'Moved by', 'Project files'], (client) => {
    const asked = new Set<string>();
    const userFiles = describeUserFiles(client, asked);
    const inProject = [client.localKeys ? undefined : client.files.local, client.files.project].map((file) =>
      file?.(blankMachine('linux', new Set(), true)),
    );
    return [
      code(client.id),
      client.name,
      testedVersions[client.id] ?? client.evidence,
      userFiles,
      [...asked]
        .filter((name) => name !== 'LOCALAPPDATA')
        .map(code)
        .join(', '),
      inProject.filter(Boolean).map(code).join(', '),
    ];
  });

  const idsWhere = (test: (dialect: Client['dialect']) => unknown): string =>
    clients
      .filter(({ dialect }) => test(dialect))
      .map(({ id }) => code(id))
      .join(', ');
  return `<!-- Made from src/clients by \`npm run generate\`. -->

# Clients

mcprig skips whatever a client does not support, and says why. For an unlisted client, name one with the same file format:
\`mcprig setup --client cursor --config-file PATH\`, or [\`customClients\`](manifest.md#custom-clients) in a manifest.

## Where servers go

A version under "Known from" means that \`npm run test:clients\` runs that real client, on Linux only: VS Code as code-server, and Cline,
Continue and Kilo Code as their CLIs. The others have never been run, and are known from their docs or source, or from third-party reports.

\`APP\` is \`~/.config\` on Linux, \`~/Library/Application Support\` on macOS and \`%APPDATA%\` on Windows. "Moved by" lists the environment variables that relocate
the user file. A client without project files has only user scope.

${servers}

Where a client accepts several files (\`opencode.jsonc\`, Claude Desktop from the Microsoft Store, Cline before version 4), the existing one is used.
VS Code and Zed also get each entry in the files that they use for profiles, SSH, WSL, containers or Flatpak.

## Remote servers

Clients support Streamable HTTP, SSE and variables in headers. [The bridge](remote.md#the-bridge) covers these exceptions:

- No remote servers: ${idsWhere(({ http, sse }) => !http && !sse)}.
- No SSE: ${idsWhere(({ http, sse }) => http && !sse)}.
- No variables in headers: ${idsWhere(({ http, expansion, bearerPath }) => http && !(expansion.write ?? bearerPath))}.

## Where hooks go

${listByPlace(({ hooks }) => paths(hooks?.files))}

## Where rules go

${listByPlace(({ rules }) => paths(rules?.files, rules?.own))}

## Where allowed tools go

${listByPlace(({ allow }) => (allow && !allow.files ? "the server's entry" : paths(allow?.files)))}

## Workarounds

These are tested against the real client:

- Augment passes the joined command to \`sh -c\`, so mcprig quotes each word.
- Claude Code's plugins start their own servers, which \`list\` shows read-only.
- Codex has no \`*\` for tools, so mcprig writes \`default_tools_approval_mode\`.
- Continue's CLI reads only \`config.yaml\`, so mcprig uses that file if it exists. \`setup --force\` moves older entries there.
- Crush merges entries across scopes, which gives a warning. Version 0.46 ignores \`enabled_tools\`, so a server with \`onlyTools\` is skipped.
- Gemini CLI and Qwen Code start only what \`mcp.allowed\` lists, which gives a warning.
- Gemini CLI treats session and compaction matchers as exact text, so it gets one hook per value.
- Kilo Code ignores \`cwd\`, and VS Code expands a leading \`~/\`, so such entries use \`mcprig run\`.

These are tested without the client, and for Windows under wine:

- Cursor splits a command without arguments at spaces, so such an entry uses \`mcprig run\`.
- On Windows, Augment uses \`cmd.exe\`, so its arguments are encoded for \`mcprig run\`. It is skipped if mcprig's own path has a space.
- On Windows, Claude Code runs hooks in Git Bash or PowerShell, so it gets the shell-free \`args\` form, or a PowerShell hook if Cursor or Copilot CLI runs it too.
- On Windows, Claude Code keys a project as \`C:/...\` or \`c:/...\`. mcprig writes under each existing key, and \`doctor\` notices a new one.

A working entry or hook that matches the manifest keeps its spelling until \`setup --force\`.

## Limits

- Grok runs Claude Code's hooks, as do Copilot CLI in a project and Cursor with "Include third-party Plugins, Skills, and other configs" on. If Claude Code gets a hook, they get no copy.
- A team's hook is written for a POSIX shell, and for Copilot CLI also for PowerShell. On Windows without Git Bash, the POSIX form works only without quotes and \`\${project}\`.
- VS Code also reads Copilot CLI's servers and \`.mcp.json\`, and Grok reads Claude Code's and Cursor's, so they can see a server twice. Clients that read several instruction files can see rules twice.
- VS Code shares Copilot CLI's hooks file, and ignores matchers. In a project that also has Claude Code's hooks, Copilot CLI runs both.
- Kiro's hooks need IDE version 1 or CLI version 3; only the CLI documents user-scope hooks. Hermes runs hooks without a shell, and gets none.
- \`sync\` writes only the first of VS Code's or Zed's files. A Flatpak's sandbox may hide a server's program.
- Cline's CLI, unlike its editor extension, ignores \`autoApprove\` and variables in headers.
- Some versions of Kiro's CLI do not expand \`\${NAME}\` in a header. Use \`--via bridge\`.
- Mistral Vibe's project file is used only if it exists, since a new one may hide the user's configuration.
- In Continue's \`mcpServers\` folder, only YAML files are scanned.
- Visual Studio is detected only by a \`~/.mcp.json\` that has \`servers\`. Pass \`--client\` to create that file.
- mcporter drops empty variables, and passes one server's \`env\` on to the others.
- In WSL, Windows apps are refused. Use the Windows build, with \`wsl.exe\` as the server's command.
`;
}

/** A client's user file on Linux, then on each system where it differs. `asked` collects the variables that move it. */
function describeUserFiles(client: Client, asked: Set<string>): string {
  const [linux = '', mac = '', windows = ''] = (['linux', 'darwin', 'win32'] as const).map(
    (platform) => client.files.user?.(blankMachine(platform, asked)) ?? '',
  );
  const withSlashes = windows.replaceAll('\\', '/');
  const inApp = linux.replace('~/.config/', '');
  if (mac === `~/Library/Application Support/${inApp}` && withSlashes === `%APPDATA%/${inApp}`)
    return code(`APP/${inApp}`);
  return [
    code(linux),
    mac && mac !== linux && `macOS: ${code(mac)}`,
    windows && withSlashes !== linux && `Windows: ${code(windows)}`,
  ]
    .filter(Boolean)
    .join('; ');
}

/** Paths on a machine with no files and no variables. `asked` collects the variables that were looked at. */
function blankMachine(platform: NodeJS.Platform, asked = new Set<string>(), orExisting = false): PathContext {
  const at = pathContext(
    { platform, env: {}, home: '~', cwd: '~' },
    { exists: () => false, namesIn: () => [], firstLine: () => '', peek: () => undefined },
  );
  const noting = (name: string): undefined => void asked.add(name);
  return {
    ...at,
    env: noting,
    xdg: (...parts) => noting('XDG_CONFIG_HOME') ?? at.xdg(...parts),
    app: (...parts) =>
      platform === 'win32' ? at.join('%APPDATA%', ...parts) : (noting('XDG_CONFIG_HOME') ?? at.app(...parts)),
    localApp: (...parts) => at.join('%LOCALAPPDATA%', ...parts),
    moved: (name, ...rest) => noting(name) ?? at.moved(name, ...rest),
    pick: (files, fallback) => (orExisting && fallback === '' ? (files[0] as string) : at.pick(files, fallback)),
  };
}

function paths(files: ByScope | undefined, own?: NonNullable<Client['rules']>['own']): string {
  const shown = Object.entries(files ?? {}).map(([scope, file]) => {
    const isOwn = own && (own.scopes?.some((each) => each === scope) ?? true);
    return code(file(blankMachine('linux')) + (isOwn ? `/mcprig-NAME${own.suffix}` : ''));
  });
  return shown.join(', ');
}

/** One item for each distinct place, with the ids of the clients that use it. A client with no place is left out. */
function listByPlace(place: (client: Client) => string): string {
  return [...groupBy(clients, place)]
    .filter(([where]) => where)
    .map(([where, same]) => `- ${same.map(({ id }) => code(id)).join(', ')}: ${where}`)
    .join('\n');
}

function table(header: string[], row: (client: Client) => string[]): string {
  const rows = [header, header.map(() => '---'), ...clients.map(row)];
  return rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function code(text: string | undefined): string {
  return text ? `\`${text}\`` : '';
}

if (import.meta.main) {
  for (const [name, text] of Object.entries(generatedFiles()))
    writeFileSync(join(import.meta.dirname, '..', name), text);
}
