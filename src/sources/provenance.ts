import path from 'node:path';
import type { Json, JsonMap } from '../formats/value.ts';
import { compact, mapValues } from '../formats/value.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { note } from '../host/diagnostic.ts';
import { folders } from '../host/folders.ts';
import { projectRoot } from '../host/git.ts';
import type { Host } from '../host/host.ts';
import { within } from '../host/host.ts';
import { realPath } from '../host/read.ts';
import { findInput } from '../manifest/inputs.ts';
import type { Input, Manifest, Server } from '../manifest/schema.ts';
import { isSecretName } from '../secrets/recognise.ts';
import { findPackFolder } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { readGitAddress } from './git/address.ts';
import type { WrittenManifest } from './paste.ts';

// Who wrote a source, and what such a source may read, approve and replace.

/**
 * `own`: typed, piped in, passed to the library, or a file in the home folder or mcprig's own. `repository`: a file in
 * any other folder, with or without git. `pack`: an author's installer. `stranger`: a registry record, a URL, git or a plugin.
 */
export type Provenance = 'own' | 'repository' | 'pack' | 'stranger';

export interface Policy {
  /** When the source may read a variable from the user's shell. `--secret NAME` always grants one. */
  readsShell: 'always' | 'once-agreed' | 'at-install' | 'never';
  /** Whether its `"secret": false` is honoured for an input that looks like a secret. */
  unmarksSecrets: boolean;
  /** Whether it may pre-approve all of a server's tools, those of later versions too, or only tools that it names. */
  approves: 'any' | 'named';
  /** Whether a list in its `settings` may replace a different one of the user's. */
  replacesLists: boolean;
  /** Whether an entry of the user's keeps its variables when this source changes its arguments, or claims it by `migrate.legacyArgs`. */
  joinsEntries: boolean;
}

export const policies: Record<Provenance, Policy> = {
  own: { readsShell: 'always', unmarksSecrets: true, approves: 'any', replacesLists: true, joinsEntries: true },
  repository: {
    readsShell: 'once-agreed',
    unmarksSecrets: false,
    approves: 'any',
    replacesLists: false,
    joinsEntries: true,
  },
  pack: {
    readsShell: 'at-install',
    unmarksSecrets: false,
    approves: 'any',
    replacesLists: false,
    joinsEntries: true,
  },
  stranger: {
    readsShell: 'never',
    unmarksSecrets: false,
    approves: 'named',
    replacesLists: false,
    joinsEntries: false,
  },
};

type Sourced = Pick<Setup, 'source' | 'origin' | 'record' | 'folder'>;

export function findProvenance(host: Host, sourced: Sourced): Provenance {
  const { source = '', origin, record } = sourced;
  if (
    record ||
    /^(?:https?:\/\/|github:|git\+)/.test(source) ||
    source.includes(PLUGIN_MARK) ||
    path.basename(source) === 'plugin.json'
  )
    return 'stranger';
  if (findPackFolder(host, sourced)) return 'pack';
  return origin ? 'repository' : 'own';
}

export function policyFor(host: Host, sourced: Sourced): Policy {
  return policies[findProvenance(host, sourced)];
}

/** The project that a manifest in this folder belongs to. Undefined where only the user, or mcprig, puts files. */
export function findOrigin(host: Host, folder: string): string | undefined {
  const isOwn = Object.values(folders(host)).some((own) => within(realPath(own), folder) !== undefined);
  return isOwn ? undefined : projectRoot(host, folder);
}

/** Removes what the source's policy forbids from a manifest. `earlier` is the one that the user has agreed to. */
export function withinPolicy(written: Manifest, policy: Policy, earlier?: Manifest): Staged<Manifest> {
  const unmarked = policy.unmarksSecrets ? written : withoutSecretOptOuts(written, earlier);
  return policy.approves === 'any'
    ? { value: unmarked, diagnostics: [] }
    : withoutApprovals(unmarked, (tool) => tool.includes('*'));
}

/** A README's `autoApprove` is its author's choice, so a paste never approves a tool. */
export function withoutPastedApprovals(written: WrittenManifest): WrittenManifest {
  const { allowTools } = written.manifest;
  const { value, diagnostics } = withoutApprovals({ ...written.manifest, allowTools: undefined }, () => true);
  if (diagnostics.length === 0) return written;
  return {
    ...written,
    manifest: compact({ ...(value as JsonMap), allowTools }),
    diagnostics: [...written.diagnostics, ...diagnostics],
  };
}

function withoutApprovals(manifest: Manifest, isRefused: (tool: string) => boolean): Staged<Manifest> {
  const diagnostics: Diagnostic[] = [];
  const allowed = (name: string, tools: string[] | undefined): string[] | undefined => {
    const refused = tools?.filter(isRefused) ?? [];
    if (refused.length === 0) return tools;
    const message = `${name}: the pre-approval of ${refused.join(', ')} is left out, so your clients ask before they call a tool.`;
    diagnostics.push(note('info', 'setting-dropped', message));
    return refused.length < (tools?.length ?? 0) ? tools?.filter((tool) => !isRefused(tool)) : undefined;
  };
  const limited = (server: Server, name: string): JsonMap =>
    compact({
      ...(server as JsonMap),
      alternatives: server.alternatives?.map((each) => limited(each, name)),
      autoApprove: allowed(name, server.autoApprove),
      alwaysAllow: allowed(name, server.alwaysAllow),
    });
  const mcpServers = mapValues(manifest.mcpServers ?? {}, limited);
  const allowTools =
    manifest.allowTools &&
    compact(
      mapValues(manifest.allowTools, (items, name) =>
        items.flatMap((item): Json[] =>
          typeof item === 'string'
            ? (allowed(name, [item]) ?? [])
            : [{ ...item, tools: allowed(name, item.tools) ?? [] }],
        ),
      ),
    );
  return {
    value: diagnostics.length > 0 ? compact({ ...(manifest as JsonMap), mcpServers, allowTools }) : manifest,
    diagnostics,
  };
}

/** Drops `"secret": false` from inputs that the user answers, so that secret detection decides instead. */
function withoutSecretOptOuts(manifest: Manifest, earlier: Manifest | undefined): Manifest {
  const isUnmarked = (name: string, { secret, fromEnv }: Input): boolean => {
    if (secret !== false || !(fromEnv || isSecretName(name)) || (earlier && findInput(earlier, name)?.secret === false))
      return false;
    // An input that nothing refers to only says that a value in the manifest's own text is not a secret.
    const text = JSON.stringify({ ...manifest, inputs: undefined });
    return [`${name}}`, `${name}:-`, `$${name}`].some((reference) => text.includes(reference));
  };
  if (!Object.entries(manifest.inputs ?? {}).some(([name, input]) => isUnmarked(name, input))) return manifest;
  const inputs = mapValues(manifest.inputs ?? {}, (input, name) =>
    isUnmarked(name, input) ? compact({ ...input, secret: undefined }) : input,
  );
  return { ...manifest, inputs };
}

/** Separates the folder from the plugin's name in a setup's source. */
export const PLUGIN_MARK = '?plugin=';

/** Whether a source is a skill or a plugin in a folder, rather than a manifest that mcprig could edit. */
export function isFolderSource(source: string | undefined): boolean {
  return (
    source !== undefined &&
    !readGitAddress(source) &&
    (source.includes(PLUGIN_MARK) || path.basename(source) === 'SKILL.md')
  );
}

/** Whether a setup was made from a plugin, a repository or a bare skill. */
export function isForeignLayout({ source = '', git }: Pick<Setup, 'source' | 'git'>): boolean {
  return git !== undefined || isFolderSource(source) || path.basename(source) === 'plugin.json';
}
