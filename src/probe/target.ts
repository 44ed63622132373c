import { readEntry } from '../clients/read-entry.ts';
import type { ServerSpec } from '../clients/spec.ts';
import type { Json } from '../formats/value.ts';
import type { Failure } from '../host/failure.ts';
import type { Env } from '../host/host.ts';
import type { Entry } from '../inventory/scan.ts';
import type { ClientEntry } from '../launch/as-client.ts';
import type { SecretFile } from '../secrets/file.ts';
import type { LoginKey } from '../secrets/login.ts';
import type { Tool } from './listing.ts';
import type { Verdict } from './verdict.ts';

/** An entry as it will be once the plan has been written. */
export interface ProbeTarget {
  name: string;
  /** The setup that a failure is reported against, together with the entry's client. */
  setup?: string;
  entry: ClientEntry & { spec: ServerSpec };
  /** True for a project-scope entry, which has a bare command name and starts in the project folder. */
  portable: boolean;
  /** It is started even if it is switched off. */
  isTried?: boolean;
  /** Its setup can raise the client's start-up timeout. */
  canWaitLonger?: boolean;
  /** Values for the variables in a remote server's headers. */
  variables?: Env;
  /** Extends a missing-launcher error with the server that needs the launcher, and how to disable that server. */
  blame?: (failure: Failure) => Failure;
}

export interface Launches {
  targets: ProbeTarget[];
  /** By id: secrets that are not in their files yet. */
  unsaved: Map<string, SecretFile>;
  /** The preview lines for these launches. `all` includes launches that the diff already shows in full. */
  preview: (all?: boolean) => string[];
  /** The user has agreed to all of these before, so they may be started even if nothing was asked in this run. */
  isAgreed: boolean;
  /** The logins that go to their server's new name once the run has been written. */
  renamedLogins?: { from: LoginKey; to: LoginKey }[];
}

export interface ProbeResult {
  server: string;
  clients: string[];
  status: Verdict['status'];
  detail: string;
  milliseconds?: number;
  tools?: number;
  /** Internal, and not in the report: the server's setup, its tools, and whether it needs a longer timeout. */
  found?: { setup?: string; tools: Tool[]; isSlow: boolean };
}

/** Builds a probe target from an entry and a new value for it. Empty if it is off or cannot be read. */
export function probeTargetFor(
  entry: Pick<Entry, 'name' | 'client' | 'project' | 'scope' | 'at'>,
  value: Json,
  isOff?: true,
): Omit<ProbeTarget, 'setup'>[] {
  const { name, client, project, scope, at } = entry;
  const spec = readEntry(at.dialect, value);
  return spec && !isOff
    ? [
        {
          name,
          entry: { client, project, value, spec: { ...spec, disabled: undefined } },
          portable: scope === 'project',
        },
      ]
    : [];
}
