import * as z from 'zod/mini';

export const scopes = ['user', 'local', 'project'] as const;
export type Scope = (typeof scopes)[number];

const hookEvents = [
  'session-start',
  'session-end',
  'prompt-submit',
  'pre-tool',
  'post-tool',
  'pre-compact',
  'stop',
  'subagent-stop',
] as const;
export type HookEvent = (typeof hookEvents)[number];

const text = z.string().check(z.regex(/^[^\0]*$/, 'must not hold a NUL character'));
const filled = text.check(z.minLength(1, 'must not be empty'));
const name = z
  .string()
  .check(z.regex(/^(?!.*-->)[^\p{Cc}\s](?:[^\p{Cc}]*[^\p{Cc}\s])?$/u, 'must be a name on one line'));
const variableName = z.string().check(z.regex(/^[A-Za-z_][\w.-]*$/, 'must be the name of an environment variable'));
const headerName = z.string().check(z.regex(/^[\w!#$%&'*+.^`|~-]+$/, 'must be the name of an HTTP header'));
const webAddress = z.string().check(z.regex(/^https?:\/\/[^\s/]\S*$/, 'must start with http:// or https://'));
const command = z.union(
  [filled, z.array(filled).check(z.minLength(1, 'must not be empty'))],
  'must be a string or a list of strings',
);
const positive = z.number().check(z.positive('must be above 0'));

function optional<Schema extends z.ZodMiniType>(schema: Schema, description: string): z.ZodMiniOptional<Schema> {
  const described = z.optional(schema);
  z.globalRegistry.add(described, { description });
  return described;
}

const transport = z.enum(['stdio', 'http', 'streamable-http', 'streamableHttp', 'sse']);
const login = z.strictObject({
  clientId: optional(filled, 'The id of a registered OAuth client.'),
  scopes: optional(z.array(filled), 'The OAuth scopes to ask for.'),
  callbackPort: optional(positive, "The port of the login's redirect."),
});
export const whenSchema = z.strictObject({
  client: optional(z.array(filled), 'Only these clients get it.'),
  platform: optional(
    z.array(
      z
        .string()
        .check(
          z.regex(
            /^(?:linux|darwin|win32)(?:-(?:x64|arm64))?$/,
            'must be linux, darwin or win32, with or without -x64 or -arm64',
          ),
        ),
    ),
    'Only on these systems.',
  ),
  input: optional(
    z.record(name, z.union([text, z.array(text)], 'must be an answer, or a list of answers')),
    'Only with these answers, by input.',
  ),
});

const condition = optional(whenSchema, 'Where it applies. Default: everywhere.');

const copied = z.union(
  [
    filled,
    z.strictObject({
      path: filled,
      when: condition,
      replaces: optional(z.array(filled), 'Sibling paths that an older installer wrote, and that this one replaces.'),
    }),
  ],
  'must be a path, or {path, when, replaces}',
);

const override = z.strictObject({
  command: z.optional(command),
  args: z.optional(z.array(text)),
  env: z.optional(z.record(variableName, z.nullable(text))),
  secrets: z.optional(z.array(variableName).check(z.maxLength(0, 'can only be empty in an override'))),
  envFile: z.optional(z.nullable(filled)),
  cwd: z.optional(z.nullable(filled)),
  url: z.optional(filled),
  type: z.optional(transport),
  headers: z.optional(z.record(headerName, z.nullable(text))),
  login: z.optional(login),
  timeout: z.optional(positive),
  startupTimeout: z.optional(positive),
  denyTools: z.optional(z.array(filled)),
  onlyTools: z.optional(z.array(filled)),
  disabled: z.optional(z.literal(true)),
});
const overrideOrNone = z.union(
  [z.literal(false), override],
  `must be false or {${Object.keys(override.shape).join(', ')}}`,
);

const server = z.strictObject({
  command: optional(command, 'A name, a path relative to the manifest, or a list: the first found wins.'),
  args: optional(z.array(text), 'Arguments. May use ${project}, ${home}, ${manifestDir} and ${dataDir}.'),
  env: optional(z.record(variableName, text), 'Variables. Any other ${NAME} in a value refers to a secret.'),
  secrets: optional(z.array(variableName), "Variables that must reach the server and never go into a client's file."),
  envFile: optional(filled, 'A dotenv file, used only if it exists.'),
  envFileFlag: optional(filled, 'The flag by which the server reads the env file itself.'),
  cwd: optional(filled, 'The folder in which the server starts.'),
  url: optional(filled, 'The address of a remote server.'),
  headers: optional(z.record(headerName, text), 'HTTP headers. ${NAME} refers to a secret.'),
  type: optional(transport, 'The transport.'),
  via: optional(z.enum(['native', 'bridge']), 'How clients reach a remote server.'),
  when: condition,
  install: optional(
    z.boolean(),
    'False keeps a pinned npx or uvx line as it is. Default: the package is installed, and started directly.',
  ),
  verbatim: optional(z.boolean(), 'Use the values as written, even those that look like placeholders.'),
  disabled: optional(z.boolean(), 'A disabled server is not set up. If it is already set up, it is switched off.'),
  clients: optional(
    z.record(filled, overrideOrNone),
    'What differs in one client, by its id; false leaves that client out.',
  ),
  platforms: optional(
    z.partialRecord(z.enum(['linux', 'darwin', 'win32']), overrideOrNone),
    'What differs on one platform; false disables the server there.',
  ),
  timeout: optional(positive, 'Seconds; 1000 or more is read as milliseconds.'),
  startupTimeout: optional(positive, 'Seconds that a client waits for the server to start.'),
  login: optional(login, 'OAuth settings of a remote server.'),
  sandboxEnabled: optional(
    z.boolean(),
    "The server runs only in its client's sandbox. A client that has none is skipped.",
  ),
  sandbox: optional(z.record(z.string(), z.any()), "The sandbox rules, in VS Code's format."),
  autoApprove: optional(z.array(filled), 'The same as listing these tools under allowTools.'),
  alwaysAllow: optional(z.array(filled), 'Another name for autoApprove.'),
  description: optional(text, 'For readers of the manifest.'),
  registry: optional(
    z.strictObject({ name: filled, version: filled, use: filled }),
    "In the machine's file: the registry record that `mcprig update` follows.",
  ),
  migrate: optional(
    z.strictObject({
      renameEnv: optional(z.record(variableName, variableName), 'Old variable names and their new ones.'),
      legacyArgs: optional(
        z.array(z.array(text).check(z.minLength(1))),
        'Arguments that mark an old form of the entry.',
      ),
    }),
    'What `mcprig migrate` repairs.',
  ),
});

const input = z.strictObject({
  description: optional(text, 'Shown with the question.'),
  secret: optional(
    z.boolean(),
    'Kept in a private file. Default: guessed from its name and its answer; false means that it is not a secret.',
  ),
  required: optional(
    z.boolean(),
    'Default true. If an optional input has no answer, the variable, header or flag that uses it is left out.',
  ),
  default: optional(text, 'The value when there is no answer.'),
  choices: optional(z.array(text).check(z.minLength(1, 'must not be empty')), 'The only answers that are allowed.'),
  fromEnv: optional(z.boolean(), 'Read the answer from the environment variable of this name, as secrets always do.'),
});

const hookOverride = z.strictObject({
  event: optional(filled, "The client's own event name."),
  matcher: optional(text, "A matcher in the client's own terms."),
  args: optional(z.array(text), 'Arguments for this client.'),
});

const hook = z.strictObject({
  event: z.enum(hookEvents),
  command,
  args: optional(z.array(text), 'Arguments, each passed as exact text.'),
  timeout: optional(positive, 'Seconds.'),
  matcher: optional(text, 'Which tools or occasions the hook is for.'),
  async: optional(z.boolean(), 'Run without blocking, where the client can.'),
  statusMessage: optional(filled, 'Shown while it runs, where the client can.'),
  when: condition,
  replaces: optional(z.array(filled), "Strings that identify the commands of this hook's older versions."),
  clients: optional(
    z.record(filled, z.union([z.literal(false), hookOverride], 'must be false or {event, matcher, args}')),
    'Native overrides by client id; false leaves that client out.',
  ),
});

const check = z.strictObject({
  name: filled,
  http: optional(webAddress, 'An address that must answer with a 2xx or 3xx status.'),
  tcp: optional(
    z.string().check(z.regex(/^\S+:\d{1,5}$/, 'must be HOST:PORT')),
    'HOST:PORT that must accept a connection.',
  ),
  command: optional(filled, 'A program that must be on PATH.'),
  file: optional(filled, 'A file or folder that must exist.'),
  required: optional(z.boolean(), 'Default true. An advisory check (false) only warns.'),
  fix: optional(text, 'What the user should do when the check fails.'),
});

const rulesParts = {
  file: optional(filled, 'A Markdown file.'),
  text: optional(filled, 'The Markdown itself.'),
};
const rulesText = z.union([filled, z.strictObject(rulesParts)]);
const rules = z.strictObject({
  ...rulesParts,
  when: condition,
  clients: optional(
    z.record(filled, z.union([z.literal(false), rulesText])),
    'Other rules by client id; false for none.',
  ),
  replaces: optional(
    z.array(z.union([filled, z.strictObject({ begin: filled, end: filled })], 'must be a path, or {begin, end}')),
    "What to remove from an older installer: a file, by its path in each client's own folder, or a block's first and last lines.",
  ),
});

const download = z.strictObject({
  url: webAddress,
  sha256: z.string().check(z.regex(/^[\da-f]{64}$/i, 'must be 64 hexadecimal digits')),
  to: z.string().check(z.regex(/^\w[\w.-]*(?:\/\w[\w.-]*)*$/, "must be a folder's name, such as bin")),
  name: optional(
    z.string().check(z.regex(/^\w[\w.-]*$/, "must be a file's name")),
    'The file name, for a download that is not an archive. Default: the end of the URL.',
  ),
  strip: optional(z.int().check(z.minimum(0)), 'How many leading folders of an archive to drop.'),
  when: condition,
});

const inHome = z
  .string()
  .check(z.regex(/^\$\{home\}(?:\/(?!\.\.?(?:\/|$))[^/\\\0]+)+$/, 'must be a path that starts with ${home}/'));

const customClient = z.strictObject({
  like: filled,
  name: optional(name, 'For messages.'),
  user: inHome,
  project: optional(
    z.string().check(z.regex(/^(?!.*(?:^|\/)\.(?:\.|git)(?:\/|$))[\w.][^\\:\0]*$/i, 'must be a path in the project')),
    "Its file in a project, from the project's root.",
  ),
  hooks: optional(inHome, 'Its file of hooks.'),
  rules: optional(inHome, 'Its instruction file.'),
});

const approval = z.strictObject({ tools: z.array(filled), when: condition });

export const manifestSchema = z.strictObject({
  $schema: z.optional(text),
  name: optional(name, 'The name of the manifest and of its rules block.'),
  version: optional(name, "A pack's version. Each version is built in a folder of its own."),
  scope: optional(z.enum(scopes), 'Where entries go.'),
  clients: optional(z.array(filled), 'Client ids. Default: every client found.'),
  include: optional(
    z.array(
      z.union(
        [
          filled,
          z.strictObject({
            source: filled,
            inputs: z.optional(z.record(name, text)),
            when: z.optional(z.omit(whenSchema, { input: true })),
          }),
        ],
        'must be a source, or {source, when, inputs}',
      ),
    ),
    'Other sources to set up: builtin:memory, a URL, a pack, a git address with its commit, or a file.',
  ),
  profiles: optional(z.record(name, z.array(name)), 'Named groups of servers, for `mcprig enable --only`.'),
  inputs: optional(z.record(name, input), 'Values that each user gives, by name. Refer to one as ${input:NAME}.'),
  mcpServers: optional(z.record(name, server), 'The servers, by name.'),
  hooks: optional(z.array(hook), 'Commands that clients run on their events.'),
  rules: optional(
    z.union([filled, rules], 'must be a file, or {file or text, clients, replaces}'),
    "Markdown for the clients' instruction files. May hold ${snippet} and ${input:NAME}.",
  ),
  skills: optional(z.array(copied), 'Folders that hold a SKILL.md.'),
  files: optional(
    z.record(filled, z.record(filled, copied)),
    "By client id, and by a path in that client's own folder: a file or a folder to copy there.",
  ),
  settings: optional(
    z.record(filled, z.record(z.string(), z.any())),
    "Other keys of a client's own settings, by client id.",
  ),
  downloads: optional(z.array(download), 'Programs to fetch, check and unpack into ${dataDir}/TO.'),
  customClients: optional(
    z.record(
      z.string().check(z.regex(/^[a-z\d][a-z\d-]*$/, 'must be lower-case letters, digits and hyphens')),
      customClient,
    ),
    'Clients that mcprig does not know. Each uses the file format of a known client.',
  ),
  allowTools: optional(
    z.record(name, z.array(z.union([filled, approval], 'must be a tool, or {tools, when}'))),
    'Tools to pre-approve, by server.',
  ),
  denyTools: optional(z.record(name, z.array(filled)), 'Tools that clients must not offer, by server.'),
  onlyTools: optional(
    z.record(name, z.array(filled).check(z.minLength(1, 'must not be empty'))),
    'The only tools that clients may offer, by server.',
  ),
  checks: optional(z.array(check), 'What must be there for the servers to work.'),
});

export const validKeys: Record<string, string[]> = {
  '': Object.keys(manifestSchema.shape),
  mcpServers: Object.keys(server.shape),
  overrides: Object.keys(override.shape),
  inputs: Object.keys(input.shape),
  login: Object.keys(login.shape),
  migrate: ['renameEnv', 'legacyArgs'],
  when: Object.keys(whenSchema.shape),
  registry: ['name', 'version', 'use'],
  hooks: Object.keys(hook.shape),
  downloads: Object.keys(download.shape),
  customClients: Object.keys(customClient.shape),
  clients: Object.keys(hookOverride.shape),
  checks: Object.keys(check.shape),
};

/** The keys of a manifest that hold a list of tools by server, and all that hold something by server. */
export const toolTables = ['allowTools', 'denyTools', 'onlyTools'] as const;
export const serverTables = ['mcpServers', ...toolTables] as const;

/**
 * The manifest schema with a server's alternatives as a list, as users write them. `validateManifest` checks each
 * alternative separately instead, to give exact errors.
 */
export function writtenSchema(): z.ZodMiniType {
  return z.extend(manifestSchema, {
    mcpServers: optional(
      z.record(name, z.union([server, z.array(server).check(z.minLength(1))])),
      'The servers, by name. Given a list, mcprig uses the first that applies and whose command is found.',
    ),
  });
}

export type Manifest = Omit<z.infer<typeof manifestSchema>, 'mcpServers'> & { mcpServers?: Record<string, Server> };
/** A server that was written as a list has the fields of one of its `alternatives` at a time. */
export type Server = z.infer<typeof server> & { alternatives?: z.infer<typeof server>[] };
export type Download = z.infer<typeof download>;
export type CustomClient = z.infer<typeof customClient>;
export type Override = z.infer<typeof override>;
export type Include = NonNullable<Manifest['include']>[number];
export type When = z.infer<typeof whenSchema>;
export type Copied = z.infer<typeof copied>;
export type Input = z.infer<typeof input>;
export type RulesText = z.infer<typeof rulesText>;
export type Hook = z.infer<typeof hook>;
export type Check = z.infer<typeof check>;
