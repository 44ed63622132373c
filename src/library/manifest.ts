// Made from src/manifest/schema.ts by `npm run generate`.

export interface Manifest {
  $schema?: string;
  /** The name of the manifest and of its rules block. */
  name?: string;
  /** A pack's version. Each version is built in a folder of its own. */
  version?: string;
  /** Where entries go. */
  scope?: "user" | "local" | "project";
  /** Client ids. Default: every client found. */
  clients?: Array<string>;
  /** Other sources to set up: builtin:memory, a URL, a pack, a git address with its commit, or a file. */
  include?: Array<string | {
    source: string;
    inputs?: Record<string, string>;
    when?: {
      /** Only these clients get it. */
      client?: Array<string>;
      /** Only on these systems. */
      platform?: Array<string>;
    };
  }>;
  /** Named groups of servers, for `mcprig enable --only`. */
  profiles?: Record<string, Array<string>>;
  /** Values that each user gives, by name. Refer to one as ${input:NAME}. */
  inputs?: Record<string, {
    /** Shown with the question. */
    description?: string;
    /** Kept in a private file. Default: guessed from its name and its answer; false means that it is not a secret. */
    secret?: boolean;
    /** Default true. If an optional input has no answer, the variable, header or flag that uses it is left out. */
    required?: boolean;
    /** The value when there is no answer. */
    default?: string;
    /** The only answers that are allowed. */
    choices?: Array<string>;
    /** Read the answer from the environment variable of this name, as secrets always do. */
    fromEnv?: boolean;
  }>;
  /** Commands that clients run on their events. */
  hooks?: Array<{
    event: "session-start" | "session-end" | "prompt-submit" | "pre-tool" | "post-tool" | "pre-compact" | "stop" | "subagent-stop";
    command: string | Array<string>;
    /** Arguments, each passed as exact text. */
    args?: Array<string>;
    /** Seconds. */
    timeout?: number;
    /** Which tools or occasions the hook is for. */
    matcher?: string;
    /** Run without blocking, where the client can. */
    async?: boolean;
    /** Shown while it runs, where the client can. */
    statusMessage?: string;
    /** Where it applies. Default: everywhere. */
    when?: {
      /** Only these clients get it. */
      client?: Array<string>;
      /** Only on these systems. */
      platform?: Array<string>;
      /** Only with these answers, by input. */
      input?: Record<string, string | Array<string>>;
    };
    /** Strings that identify the commands of this hook's older versions. */
    replaces?: Array<string>;
    /** Native overrides by client id; false leaves that client out. */
    clients?: Record<string, false | {
      /** The client's own event name. */
      event?: string;
      /** A matcher in the client's own terms. */
      matcher?: string;
      /** Arguments for this client. */
      args?: Array<string>;
    }>;
  }>;
  /** Markdown for the clients' instruction files. May hold ${snippet} and ${input:NAME}. */
  rules?: string | {
    /** A Markdown file. */
    file?: string;
    /** The Markdown itself. */
    text?: string;
    /** Where it applies. Default: everywhere. */
    when?: {
      /** Only these clients get it. */
      client?: Array<string>;
      /** Only on these systems. */
      platform?: Array<string>;
      /** Only with these answers, by input. */
      input?: Record<string, string | Array<string>>;
    };
    /** Other rules by client id; false for none. */
    clients?: Record<string, false | string | {
      /** A Markdown file. */
      file?: string;
      /** The Markdown itself. */
      text?: string;
    }>;
    /** What to remove from an older installer: a file, by its path in each client's own folder, or a block's first and last lines. */
    replaces?: Array<string | {
      begin: string;
      end: string;
    }>;
  };
  /** Folders that hold a SKILL.md. */
  skills?: Array<string | {
    path: string;
    /** Where it applies. Default: everywhere. */
    when?: {
      /** Only these clients get it. */
      client?: Array<string>;
      /** Only on these systems. */
      platform?: Array<string>;
      /** Only with these answers, by input. */
      input?: Record<string, string | Array<string>>;
    };
    /** Sibling paths that an older installer wrote, and that this one replaces. */
    replaces?: Array<string>;
  }>;
  /** By client id, and by a path in that client's own folder: a file or a folder to copy there. */
  files?: Record<string, Record<string, string | {
    path: string;
    /** Where it applies. Default: everywhere. */
    when?: {
      /** Only these clients get it. */
      client?: Array<string>;
      /** Only on these systems. */
      platform?: Array<string>;
      /** Only with these answers, by input. */
      input?: Record<string, string | Array<string>>;
    };
    /** Sibling paths that an older installer wrote, and that this one replaces. */
    replaces?: Array<string>;
  }>>;
  /** Other keys of a client's own settings, by client id. */
  settings?: Record<string, Record<string, unknown>>;
  /** Programs to fetch, check and unpack into ${dataDir}/TO. */
  downloads?: Array<{
    url: string;
    sha256: string;
    to: string;
    /** The file name, for a download that is not an archive. Default: the end of the URL. */
    name?: string;
    /** How many leading folders of an archive to drop. */
    strip?: number;
    /** Where it applies. Default: everywhere. */
    when?: {
      /** Only these clients get it. */
      client?: Array<string>;
      /** Only on these systems. */
      platform?: Array<string>;
      /** Only with these answers, by input. */
      input?: Record<string, string | Array<string>>;
    };
  }>;
  /** Clients that mcprig does not know. Each uses the file format of a known client. */
  customClients?: Record<string, {
    like: string;
    /** For messages. */
    name?: string;
    user: string;
    /** Its file in a project, from the project's root. */
    project?: string;
    /** Its file of hooks. */
    hooks?: string;
    /** Its instruction file. */
    rules?: string;
  }>;
  /** Tools to pre-approve, by server. */
  allowTools?: Record<string, Array<string | {
    tools: Array<string>;
    /** Where it applies. Default: everywhere. */
    when?: {
      /** Only these clients get it. */
      client?: Array<string>;
      /** Only on these systems. */
      platform?: Array<string>;
      /** Only with these answers, by input. */
      input?: Record<string, string | Array<string>>;
    };
  }>>;
  /** Tools that clients must not offer, by server. */
  denyTools?: Record<string, Array<string>>;
  /** The only tools that clients may offer, by server. */
  onlyTools?: Record<string, Array<string>>;
  /** What must be there for the servers to work. */
  checks?: Array<{
    name: string;
    /** An address that must answer with a 2xx or 3xx status. */
    http?: string;
    /** HOST:PORT that must accept a connection. */
    tcp?: string;
    /** A program that must be on PATH. */
    command?: string;
    /** A file or folder that must exist. */
    file?: string;
    /** Default true. An advisory check (false) only warns. */
    required?: boolean;
    /** What the user should do when the check fails. */
    fix?: string;
  }>;
  /** The servers, by name. Given a list, mcprig uses the first that applies and whose command is found. */
  mcpServers?: Record<string, Server | Server[]>;
}

export interface Server {
  /** A name, a path relative to the manifest, or a list: the first found wins. */
  command?: string | Array<string>;
  /** Arguments. May use ${project}, ${home}, ${manifestDir} and ${dataDir}. */
  args?: Array<string>;
  /** Variables. Any other ${NAME} in a value refers to a secret. */
  env?: Record<string, string>;
  /** Variables that must reach the server and never go into a client's file. */
  secrets?: Array<string>;
  /** A dotenv file, used only if it exists. */
  envFile?: string;
  /** The flag by which the server reads the env file itself. */
  envFileFlag?: string;
  /** The folder in which the server starts. */
  cwd?: string;
  /** The address of a remote server. */
  url?: string;
  /** HTTP headers. ${NAME} refers to a secret. */
  headers?: Record<string, string>;
  /** The transport. */
  type?: "stdio" | "http" | "streamable-http" | "streamableHttp" | "sse";
  /** How clients reach a remote server. */
  via?: "native" | "bridge";
  /** Where it applies. Default: everywhere. */
  when?: {
    /** Only these clients get it. */
    client?: Array<string>;
    /** Only on these systems. */
    platform?: Array<string>;
    /** Only with these answers, by input. */
    input?: Record<string, string | Array<string>>;
  };
  /** False keeps a pinned npx or uvx line as it is. Default: the package is installed, and started directly. */
  install?: boolean;
  /** Use the values as written, even those that look like placeholders. */
  verbatim?: boolean;
  /** A disabled server is not set up. If it is already set up, it is switched off. */
  disabled?: boolean;
  /** What differs in one client, by its id; false leaves that client out. */
  clients?: Record<string, false | {
    command?: string | Array<string>;
    args?: Array<string>;
    env?: Record<string, string | null>;
    secrets?: Array<string>;
    envFile?: string | null;
    cwd?: string | null;
    url?: string;
    type?: "stdio" | "http" | "streamable-http" | "streamableHttp" | "sse";
    headers?: Record<string, string | null>;
    login?: {
      /** The id of a registered OAuth client. */
      clientId?: string;
      /** The OAuth scopes to ask for. */
      scopes?: Array<string>;
      /** The port of the login's redirect. */
      callbackPort?: number;
    };
    timeout?: number;
    startupTimeout?: number;
    denyTools?: Array<string>;
    onlyTools?: Array<string>;
    disabled?: true;
  }>;
  /** What differs on one platform; false disables the server there. */
  platforms?: Record<string, false | {
    command?: string | Array<string>;
    args?: Array<string>;
    env?: Record<string, string | null>;
    secrets?: Array<string>;
    envFile?: string | null;
    cwd?: string | null;
    url?: string;
    type?: "stdio" | "http" | "streamable-http" | "streamableHttp" | "sse";
    headers?: Record<string, string | null>;
    login?: {
      /** The id of a registered OAuth client. */
      clientId?: string;
      /** The OAuth scopes to ask for. */
      scopes?: Array<string>;
      /** The port of the login's redirect. */
      callbackPort?: number;
    };
    timeout?: number;
    startupTimeout?: number;
    denyTools?: Array<string>;
    onlyTools?: Array<string>;
    disabled?: true;
  }>;
  /** Seconds; 1000 or more is read as milliseconds. */
  timeout?: number;
  /** Seconds that a client waits for the server to start. */
  startupTimeout?: number;
  /** OAuth settings of a remote server. */
  login?: {
    /** The id of a registered OAuth client. */
    clientId?: string;
    /** The OAuth scopes to ask for. */
    scopes?: Array<string>;
    /** The port of the login's redirect. */
    callbackPort?: number;
  };
  /** The server runs only in its client's sandbox. A client that has none is skipped. */
  sandboxEnabled?: boolean;
  /** The sandbox rules, in VS Code's format. */
  sandbox?: Record<string, unknown>;
  /** The same as listing these tools under allowTools. */
  autoApprove?: Array<string>;
  /** Another name for autoApprove. */
  alwaysAllow?: Array<string>;
  /** For readers of the manifest. */
  description?: string;
  /** In the machine's file: the registry record that `mcprig update` follows. */
  registry?: {
    name: string;
    version: string;
    use: string;
  };
  /** What `mcprig migrate` repairs. */
  migrate?: {
    /** Old variable names and their new ones. */
    renameEnv?: Record<string, string>;
    /** Arguments that mark an old form of the entry. */
    legacyArgs?: Array<Array<string>>;
  };
}
