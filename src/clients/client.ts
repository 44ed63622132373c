import type { Format } from '../formats/document.ts';
import type { Path } from '../formats/path.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import type { HookEvent, Scope } from '../manifest/schema.ts';
import type { Dialect } from './dialect.ts';
import type { Logs } from './logs.ts';
import type { PathContext } from './paths.ts';
import type { ManagedPolicy } from './policy.ts';
import type { ToolRules } from './tool-rules.ts';

/** A file for each scope that the client supports; '' means none. `local` falls back to the untracked project file. */
export type ByScope<Result = string> = Partial<Record<Scope, (at: PathContext) => Result>>;

/** Describes one client. A simple client needs only the required fields. In these comments, "it" is the client. */
export interface Client {
  id: string;
  name: string;
  /** `run`: the real client is in the test suite. `docs`: known from its docs or source. `reports`: from third parties. */
  evidence: 'run' | 'docs' | 'reports';
  /** Declared by a manifest's `customClients`. Only setups from that manifest write to this client. */
  isCustom?: true;
  /** Programs and paths that show it is installed. Default: the folder of its user file. */
  detect?: { commands?: string[]; paths?: (at: PathContext) => string[] };
  files: ByScope;
  dialect: Dialect;
  /** More files of the same shape that it reads. They are scanned, and never get a new entry. */
  alsoReads?: ByScope<string[]>;
  /** More user files that get every entry, because each editor build and profile reads only its own file. */
  alsoWrites?: (at: PathContext) => string[];
  /** Files where `mcpServers` looks valid, but is ignored by the client. */
  neverReads?: ByScope<string | string[]>;
  /** The servers that its plugins bring. They are listed, and never changed. */
  plugins?: (at: PathContext, look: Look) => Promise<PluginServer[]>;
  /** Whether the client wrote this entry for a server of its own. Such an entry is never copied, exported or adopted. */
  isBuiltIn?: (name: string, command: string) => boolean;
  /** The dialect of the project file, if it differs from that of the user file. */
  projectDialect?: Dialect;
  /** Default: JSON. */
  format?: Format;
  /** Key paths that can hold servers. The first one found in the file is used, else the last. Default: `mcpServers`. */
  containers?: string[][];
  /** Servers are stored as a list, each with a `name`. */
  listed?: true;
  /** What a new file needs besides its servers. */
  scaffold?: JsonMap;
  /** What makes the client reject a whole file. `malformedEntry` is any entry that `malformation` reports. */
  rejects?: ('comment' | 'trailingComma' | 'bom' | 'empty' | 'malformedEntry')[];
  /** Converts a server's name to one that the client accepts. */
  safeName?: (name: string) => string;
  /** It takes a `<file>.lock` folder while it writes its user file: an empty one, or one with an owner file. */
  locks?: 'empty' | 'owned';
  /** Local scope lives in the user file, under these keys. */
  localKeys?: (mainCheckout: string) => string[];
  /** The spellings of a project's path that are keys in the user file. Returns at least one. */
  spellings?: (at: PathContext, mainCheckout: string) => string[];
  /** Which scope's entry wins, first to last. Default: local, project, user. */
  precedence?: Scope[];
  /** No scope wins: it merges the entries of one name, and joins their lists. */
  mergesScopes?: true;
  /** Seconds that it waits for a server's start, unless the entry says otherwise. Default: the SDK's 60. */
  startSeconds?: number;
  /** An entry's timeout for calls is also its limit for the start. */
  timeoutCoversStart?: true;
  /** It falls back to SSE if a server refuses Streamable HTTP. */
  triesSse?: true;
  tools?: ToolRules;
  /** What an administrator's files allow. Undefined if there are none. */
  policy?: (at: PathContext) => ManagedPolicy | undefined;
  /** Where it logs its servers' errors. If it keeps no such log, a sentence that tells the user how to see them. */
  logs?: Logs | string;
  /** Working folder of a user-scope server. Default: `/` for a desktop app, else the client's own working folder. */
  startsIn?: (at: PathContext) => string;
  /** It speaks only the `initialize` handshake. */
  oldHandshakeOnly?: true;
  /** A desktop app: it may start servers with the system's PATH, not the shell's. */
  desktop?: true;
  /** Though a desktop app, it asks the login shell for its PATH. */
  loadsShellPath?: true;
  /** It appends an entry's PATH to its own, instead of replacing it. */
  appendsPath?: true;
  /** Under WSL, it counts as a Windows app unless it is installed inside WSL. */
  notInWsl?: true;
  /** While open, it may overwrite its file with an old copy, so `advice` is shown after a removal too. */
  savesOverEdits?: true;
  /** The variables that it passes on to a server. Default: all of its own. */
  inherits?: RegExp;
  /** Completes the advice "Set NAME ..." for a variable used in a header. Default: the client's environment. */
  variablesAt?: string;
  /** What the user must do after a change. Default: restart it. */
  advice?: string;
  /** The approval step that the user must still take for a project entry, if any. */
  trust?: (at: PathContext, look: Look, entry: { scope: Scope; name: string }) => Promise<string | undefined>;
  /** Any other reason why an entry will not be used. An `info` obstacle is reported only during setup. */
  obstacle?: (at: PathContext, look: Look, entry: EntryLocation) => Promise<Obstacle | undefined>;
  /**
   * The off switches that it keeps outside a server's entry. `checkout` is the project's main checkout.
   * `isUsersInProject` is true for a user-scope entry when mcprig runs inside a project.
   */
  switches?: (
    at: PathContext,
    entry: { name: string; scope: Scope; checkout: string; isUsersInProject: boolean },
  ) => Switch[];
  deny?: Deny;
  /** Settings outside a server's entry that contain its name, and must be updated when it is renamed. */
  mentions?: Mention[];
  cli?: HostCli;
  hooks?: Hooks;
  rules?: Rules;
  allow?: Allow;
  /** The files that a manifest's `settings` go into. Default: those of its servers. */
  settings?: ByScope;
  /** Its own folder, which a manifest's `files` go into. Default: that of its file for the scope. */
  folder?: ByScope;
  /** The folders whose `skills/` it reads, the most widely read first. */
  skills?: { user: (at: PathContext) => string[]; project: string[] };
}

/** Reads a value from a file; undefined if either is missing or unreadable. */
export type Look = (file: string, format: Format, path: string[]) => Promise<Json | undefined>;

/** Where an entry is stored. `checkout` is the main checkout of its project, or of the current project. */
interface EntryLocation {
  name: string;
  scope: Scope;
  file: string;
  checkout?: string;
}

type Obstacle = Pick<Diagnostic, 'code' | 'message'> & { level: 'warn' | 'info'; fix: string };

export interface PluginServer {
  name: string;
  plugin: string;
  scope: Scope;
  file: string;
  value: Json;
  isOn: boolean;
}

/** A server is off while this JSON file holds this value. */
export interface Switch {
  file: string;
  path: Path;
  value: Json;
  /** Whether the switch applies to one project or to all. Set only if `disable` may use the switch. */
  reach?: 'project' | 'user';
}

/** Rules outside a server's entry that deny some of its tools. */
export interface Deny {
  /** An administrator's files that hold such rules too. */
  managed?: (at: PathContext) => string[];
  files: ByScope;
  /** The tools that one file denies. A name may hold `*`. */
  read: (get: (keys: string[]) => Json | undefined, server: string) => string[];
  /** How to write a rule, if the real client has been seen to obey it. */
  place?: Allow['place'];
  /** Exceptions that follow a rule for `*`, and so leave only those tools. */
  except?: { read: Deny['read']; place: Allow['place'] };
}

export interface Mention {
  files: ByScope<string | string[]>;
  format?: Format;
  /** The key path to the strings that may contain the server's name; `*` matches every member. */
  keys: string[];
  /** The strings are the keys of the map at that path, not its values. */
  inKeys?: true;
  /** The strings are regular expressions, such as a hook's matcher. */
  isPattern?: true;
  /** The path starts at a project's section of the user file. */
  perProject?: true;
  /** Updates a string for the server's new name. Returns it unchanged if it does not refer to that server. */
  rename: (text: string, from: string, to: string) => string;
}

interface HostCli {
  command: string;
  /** The call that adds a new entry; undefined where the CLI would lose or misread something. */
  add: (entry: {
    name: string;
    value: JsonMap;
    scope: Scope;
    text: string;
  }) => { args: string[]; input?: string } | undefined;
}

export interface Hooks {
  files: ByScope;
  events: Partial<Record<HookEvent, string>>;
  /** Handlers are grouped under a matcher, as in Claude Code. Otherwise they are listed directly under the event. */
  grouped: boolean;
  handler: (hook: {
    command: string;
    timeout?: number;
    async?: boolean;
    statusMessage?: string;
    powershell: boolean;
    /** If set, `command` is a program that runs without a shell. */
    args?: string[];
    /** In a shared project file: the same command for PowerShell. */
    onWindows?: string;
  }) => Record<string, Json | undefined>;
  /** If set, `files` are folders, and each setup gets its own file there. These functions build its content. */
  document?: {
    item: (handler: JsonMap, hook: { name: string; event: string; matcher?: string }) => JsonMap;
    whole: (items: JsonMap[]) => JsonMap;
  };
  ignoresMatchers?: true;
  /** It takes a program with `args`. On Windows it gives a plain command to Git Bash, or without that to PowerShell. */
  takesArgs?: true;
  /** Manifest matchers use Claude Code's tool names. This maps them, and `mcp__SERVER__TOOL`, to the client's names. */
  toolNames?: { names: Record<string, string[]>; mcp?: (pattern: string) => string };
  /** The events whose matcher is exact text, not a pattern. */
  exactMatchers?: string[];
  /** The project's root in a shell command. Default: the current folder. */
  projectRoot?: string;
  /** It expands `$NAME` in the command before the shell sees the quotes. */
  expands?: true;
  /** It records trust by a hook's position, so removing an mcprig hook must not move the hooks after it. */
  positional?: true;
  scaffold?: JsonMap;
  /** Another client whose hooks it runs too, at which scopes, and the setting that this needs. */
  alsoRuns?: { client: string; scopes: Scope[]; needs?: string };
  advice?: string;
}

export interface Rules {
  /** A shared instruction file. With `own`, the folder in which mcprig creates a separate file. */
  files: ByScope;
  own?: { suffix: string; frontMatter?: string; scopes?: Scope[] };
  /** The client reads only the first of these files that exists. */
  firstOf?: ByScope<string[]>;
}

export interface Allow {
  /** Default: the file of its servers, where `path` then starts at the server's entry. */
  files?: ByScope;
  format?: Format;
  place: (server: string, tool: string) => { path: Path; value: Json };
  /** The client has no `*` wildcard, so `*` is expanded to the tools that the probe found. */
  needsNames?: true;
  /** Finds the rules in one of `files` that approve a server or its tools, for clients where users add such rules. */
  rules?: (get: (keys: string[]) => Json | undefined, server: string) => Path[];
}
