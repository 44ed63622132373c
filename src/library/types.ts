import type { Manifest } from './manifest.ts';

export type Scope = 'user' | 'local' | 'project';

/** A manifest itself, or what `mcprig setup` takes: a path, a URL, a git address or `builtin:memory`. */
export type Source = string | Manifest | object;

export interface Options {
  /** `cwd` and `env` default to those of the process. The home folder is read from `env`. */
  cwd?: string;
  env?: Record<string, string | undefined>;
  /** Only these clients, by id. Default: all that are found. An empty list is an error. */
  clients?: string[];
  scope?: Scope;
  /** Aborts the call without leaving a file half-written. The call then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface RunOptions extends Options {
  /** Answers to the manifest's non-secret inputs. A secret is read from the variable of the same name in `env`. */
  inputs?: Record<string, string>;
  /** The variables in `env` that a URL, a registry record or a plugin is allowed to read as secrets. */
  secrets?: string[];
  /** Whether servers are started. Default: true for `apply`, false for `check`. */
  probe?: boolean;
  /** Overwrites hand edits, and takes over a server name from another manifest. */
  force?: boolean;
  /** Lets credentials go over plain HTTP. */
  allowHttp?: boolean;
  onProgress?: (event: { stage: string }) => void;
}

export interface WriteOptions extends RunOptions {
  /** Called with the plan, before anything is written or started. Pass `true` to agree in advance. */
  consent: true | ((plan: Result) => boolean | Promise<boolean>);
}

/** What `--json` prints. A failure is a result too, with `errors`. */
export interface Result {
  ok: boolean;
  /** 0: done. 1: failed or declined. 2: wrong input. 3: something differs. */
  exitCode: number;
  changed: boolean;
  /** All that would be written and started, with no secret in it. */
  diff: string;
  clients: {
    id: string;
    name: string;
    status: 'changed' | 'unchanged' | 'differs' | 'skipped' | 'failed';
    changes: { action: string; kind: string; name: string; file: string }[];
    notes: Note[];
  }[];
  probes: { server: string; clients: string[]; status: 'verified' | 'unverified' | 'failed'; detail: string }[];
  notes: Note[];
  errors: {
    code: string;
    message: string;
    fix?: string;
    client?: string;
    /** For the code `missing-input`. */
    inputs?: { name: string; secret: boolean; description: string }[];
  }[];
}

export interface Note {
  code: string;
  level: string;
  text: string;
}

export interface Diagnosis {
  /** True if no check has failed. Warnings do not count as failures. */
  ok: boolean;
  checks: {
    name: string;
    status: 'ok' | 'warn' | 'fail' | 'skip';
    detail: string;
    fix: string | null;
    code?: string;
    server?: string;
  }[];
}

export interface ListedServer {
  name: string;
  client: string;
  scope: Scope;
  project?: string;
  file: string;
  managed: boolean;
  /** `ok`, `off`, or a description of the server's worst problem. */
  state: string;
}
