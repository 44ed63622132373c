import path from 'node:path';
import { marketplaceFiles } from '../clients/plugin-formats.ts';
import { nearest } from '../formats/nearest.ts';
import { quotePosix } from '../formats/shell.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import { isMap, unique, uniqueBy, valueAt } from '../formats/value.ts';
import { oneLine, printable } from '../formats/words.ts';
import { usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { within } from '../host/host.ts';
import { exists, isLink, namesIn, readHead, realPath, tryStat } from '../host/read.ts';
import { readAgentPlugin } from './agent-plugin.ts';
import type { GitAddress } from './git/address.ts';
import { folderPart, readGitAddress } from './git/address.ts';
import type { WrittenManifest } from './paste.ts';
import { readPlugin } from './plugin.ts';
import { findPluginFormat, readPluginJson } from './plugin-files.ts';
import { readSmallText } from './read-text.ts';
import type { SkillRules } from './skills.ts';
import { readFrontMatter, slugOfName } from './skills.ts';

// Finds the manifests, plugins and skills in a repository or a folder, and picks the ones that the user asked for.

export interface Offer {
  kind: 'manifest' | 'plugin' | 'skill';
  name: string;
  description?: string;
  folder: string;
  /** For a plugin that a marketplace lists: that marketplace's folder, and what it says of the plugin. */
  marketplace?: string;
  entry?: JsonMap;
  /** The other repository that contains it, or why it cannot be fetched. */
  remote?: GitAddress | string;
}

export interface OfferSelection {
  /** Names, or `*` for all. */
  skills?: string[];
  plugins?: string[];
  /** A marketplace or a setup has said that the folder is this plugin, under whatever name it has now. */
  isListed?: boolean;
  /** The folder itself is meant, as a skill. */
  isSkill?: boolean;
  ask?: (offers: Offer[]) => Promise<Offer[]>;
}

const MAX_DEPTH = 6;

export async function chooseOffers(
  host: Host,
  folder: string,
  label: string,
  picking: OfferSelection,
): Promise<Offer[]> {
  const { skills = [], plugins = [], ask } = picking;
  const skill = picking.isSkill && skillAt(folder);
  if (skill) return [skill];
  const listed = listedPlugins(host, folder);
  const whole = wholeOffer(host, folder);
  const own = whole?.kind === 'plugin' ? whole : pluginAt(host, folder);
  if (skills.length + plugins.length > 0) {
    const [name = ''] = plugins;
    const isOwn = picking.isListed && !listed.some((each) => each.name === name && !each.remote);
    const ownOffers = isOwn
      ? [{ kind: 'plugin', name, folder } as const]
      : named(plugins, listed.length > 0 || !own ? listed : [own], 'plugin', label);
    return [...ownOffers, ...named(skills, skills.length > 0 ? findSkillOffers(folder) : [], 'skill', label)];
  }
  if (whole?.kind === 'manifest') return [whole];
  if (whole && listed.length < 2) return [listed.find(({ remote }) => !remote) ?? whole];
  const all = listed.length === 1 ? listed : [...listed, ...findSkillOffers(folder)];
  if (all.length === 0 && exists(path.join(folder, 'mcprig.json')))
    return [{ kind: 'manifest', name: path.basename(folder), folder }];
  if (all.length === 0)
    throw usageFailure(
      `${label} has no skill, plugin or mcprig.json.`,
      'Check the address or the path. For a server, use: mcprig add NAME -- COMMAND',
      'invalid-manifest',
    );
  if (all.length === 1) return all;
  if (ask) return ask(all);
  const flags = unique(all.map(({ kind }) => `--${kind} NAME`)).join(' or ');
  const offers = all.map(({ kind, name, description }) => ({ kind, name, description }));
  throw Object.assign(
    usageFailure(
      `${label} has more than one thing to set up:\n${all.map((each) => `  ${offerLine(each)}`).join('\n')}`,
      `Choose with: mcprig add ${quotePosix(label)} ${flags}. Use '*' to choose all.`,
      'ambiguous',
    ),
    { details: { offers } },
  );
}

/** Its kind, its name and the start of its description, in one line of a terminal. */
export function offerLine({ kind, name, description = '' }: Offer): string {
  const line = printable(oneLine(`${kind} ${name}${description && `: ${description}`}`));
  return line.length > 72 ? `${line.slice(0, Math.max(71, kind.length + name.length + 1))}…` : line;
}

/** The folder as a single manifest, plugin or skill. A project-scope manifest is for contributors, so is ignored. */
export function wholeOffer(host: Host, folder: string): Offer | undefined {
  const manifest = readSmallText(host, path.join(folder, 'mcprig.json'));
  if (manifest !== undefined && !/"scope"\s*:\s*"project"/.test(manifest))
    return { kind: 'manifest', name: path.basename(folder), folder };
  return pluginAt(host, folder) ?? skillAt(folder);
}

function named(names: string[], offers: Offer[], kind: string, label: string): Offer[] {
  return unique(
    names.flatMap((name) => {
      // A marketplace may list one plugin under its former names too.
      const byName =
        name === '*'
          ? uniqueBy(offers, ({ folder, entry, remote }) => JSON.stringify([folder, entry?.skills, remote]))
          : offers.filter((each) => each.name === name);
      const found =
        byName.length > 0 ? byName : offers.filter(({ folder }) => path.basename(folder) === name).slice(0, 1);
      if (found.length > 0) return found;
      const known = offers.map((each) => each.name);
      const meant = nearest(name, known);
      throw usageFailure(
        `${label} has no ${kind} "${name}".${meant ? ` Did you mean "${meant}"?` : ''}`,
        known.length > 0 ? `Its ${kind}s: ${printable(known.join(', '))}.` : `Leave --${kind} out.`,
      );
    }),
  );
}

function pluginAt(host: Host, folder: string): Offer | undefined {
  const format = findPluginFormat(folder);
  const file = format?.manifest ?? 'plugin.json';
  const { name, description } = (readPluginJson(host, folder, file) ?? {}) as JsonMap;
  if (!format && typeof name !== 'string') return undefined;
  return {
    kind: 'plugin',
    name: slugOfName(name, folder),
    description: typeof description === 'string' ? description : undefined,
    folder,
  };
}

function skillAt(folder: string): Offer | undefined {
  const file = path.join(folder, 'SKILL.md');
  if (!tryStat(file)?.isFile()) return undefined;
  const { name, description } = readFrontMatter(readHead(file, 64 * 1024)) ?? {};
  return {
    kind: 'skill',
    name: slugOfName(name, folder),
    description: typeof description === 'string' ? description : undefined,
    folder,
  };
}

/** Finds skills breadth-first, with hidden folders last. If two skills have the same name, the first is used. */
function findSkillOffers(root: string): Offer[] {
  const found: Offer[] = [];
  for (let [level, depth] = [[root], 0]; level.length > 0 && depth <= MAX_DEPTH; depth++) {
    const skills = level.map(skillAt);
    found.push(...skills.filter((each) => each !== undefined));
    level = level
      .filter((folder, at) => !skills[at] || folder === root)
      .flatMap((folder) =>
        namesIn(folder)
          .filter((name) => !/^(?:\.git|node_modules|\.venv)$/.test(name))
          .map((name) => path.join(folder, name)),
      )
      .filter((folder) => !isLink(folder) && tryStat(folder)?.isDirectory());
  }
  const isHidden = ({ folder }: Offer): number => Number(/(?:^|[\\/])\./.test(path.relative(root, folder)));
  return uniqueBy(
    found.toSorted((a, b) => isHidden(a) - isHidden(b)),
    ({ name }) => name,
  );
}

function listedPlugins(host: Host, marketplace: string): Offer[] {
  const catalogue = marketplaceFiles.map((file) => readPluginJson(host, marketplace, file)).find(Boolean);
  const base = String(valueAt(catalogue, ['metadata', 'pluginRoot']) ?? '');
  return [valueAt(catalogue, ['plugins'])]
    .flat()
    .filter(isMap)
    .flatMap((entry): Offer[] => {
      const { name, description, source } = entry;
      if (typeof name !== 'string') return [];
      const offer = {
        kind: 'plugin',
        name: slugOfName(name, marketplace),
        description: typeof description === 'string' ? description : undefined,
        marketplace,
        entry,
      } as const;
      const local = valueAt(source, ['source']) === 'local' ? valueAt(source, ['path']) : source;
      if (typeof local !== 'string') return [{ ...offer, folder: marketplace, remote: remoteAddress(source) }];
      const folder = path.resolve(marketplace, local.startsWith('.') ? '' : base, local);
      const isInside = within(realPath(marketplace), realPath(folder)) !== undefined;
      return [{ ...offer, folder, ...(!isInside && { remote: 'is outside its marketplace' }) }];
    });
}

function remoteAddress(source: Json | undefined): GitAddress | string {
  const text = (key: string): string | undefined => [valueAt(source, [key])].find((each) => typeof each === 'string');
  const place = text('repo') ?? text('url');
  if (!place || !/^(?:github|url|git-subdir)$/.test(text('source') ?? ''))
    return `comes from a source of the kind "${printable(text('source') ?? '')}", and mcprig takes plugins only from git`;
  const { url } = readGitAddress(/^[\w.-]+\/[\w.-]+$/.test(place) ? `github:${place}` : `git+${place}`) as GitAddress;
  const commit = /^[\da-f]{40}$/.exec(text('sha') ?? '')?.[0];
  return { url, path: folderPart(text('path')), ref: text('ref'), commit };
}

/** A plugin or a skill as a manifest. `isPublished` says that its files are public already. */
export async function readOffer(host: Host, offer: Offer, rules: SkillRules = {}): Promise<WrittenManifest> {
  const { kind, name, folder, entry } = offer;
  if (kind === 'skill') return skillManifest(name);
  if (!entry && !findPluginFormat(folder) && exists(path.join(folder, 'plugin.json')))
    return readAgentPlugin(host, path.join(folder, 'plugin.json'), rules);
  return readPlugin(host, offer, rules);
}

/** The manifest of a folder that is one skill. */
export function skillManifest(name: string): WrittenManifest {
  return { manifest: { name, skills: ['.'] }, style: 'manifest', diagnostics: [] };
}
