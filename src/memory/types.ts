export interface ServeOptions {
  config?: string;
  envFile?: string;
}

export interface MemoryCheck {
  name: string;
  status: 'ok' | 'warn' | 'fail' | 'skip';
  detail: string;
  fix?: string;
}

export interface RetagOptions {
  workspace?: string;
  again?: boolean;
  limit?: number;
}

/** How a command asks for consent and reports progress. */
export interface Dialogue {
  agree(plan: string[]): Promise<boolean>;
  progress(done: number, total: number): void;
}

/** A command's result, as text lines and as `--json` fields. A command that the user declined has none. */
export interface Outcome {
  lines: string[];
  fields: object;
}

export interface FindOptions {
  workspace?: string;
  tag?: string[];
  kind?: 'notes' | 'files';
  limit?: number;
  cursor?: string;
}

export interface ImportOptions {
  workspace?: string;
  dryRun?: boolean;
}
