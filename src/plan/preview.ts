import { isUtf8 } from 'node:buffer';
import path from 'node:path';
import { structuredPatch } from 'diff';
import { showText } from '../clients/references.ts';
import type { Launch, ServerSpec } from '../clients/spec.ts';
import { decodeContent, type WholeFile } from '../formats/content.ts';
import { diffLines, hunkLines, shownParts } from '../formats/diff.ts';
import { quotePosix } from '../formats/shell.ts';
import { unique } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import { attempt } from '../host/failure.ts';
import { tilde, within } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { findProcessInstall } from '../inventory/installs.ts';
import { kinds } from '../kinds/registry.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { readDelivery } from '../launch/remote.ts';
import type { ServerSecrets } from '../resolve/secrets.ts';
import { hiddenWords, masked } from '../secrets/mask.ts';
import type { SecretOrigin } from '../secrets/origin.ts';
import { describeOrigin } from '../secrets/origin.ts';
import { embeddedSecrets, isSecretName, looksSecret, secretsIn } from '../secrets/recognise.ts';
import { createFinder, type Finder, findSpans, hide, redact } from '../secrets/redact.ts';
import type { Step } from '../store/step.ts';
import { type Rendered, render } from './draft.ts';
import type { Plan } from './plan.ts';

const SMALL_FILE = 256 * 1024;
const MAX_CHANGED_LINES = 1000;

/** A plan's files as a unified diff, with no secret in it: neither ours nor one in a neighbouring entry. */
export function renderDiff(context: Context, { drafts }: Pick<Plan, 'drafts'>, secrets: string[]): string[] {
  const { host } = context;
  const known = createFinder(secrets);
  const seen = new Set<string>();
  return [...drafts.values()].flatMap((draft) => {
    const rendered = draft.performed.size > 0 ? render(draft) : undefined;
    if (!rendered || rendered.text === rendered.original) return [];
    const { snapshot, deleted, performed } = rendered;
    const { file, secret, format } = snapshot.place;
    const [{ kind, name }] = [...performed.keys()] as [Step];
    // A pack's manifest, skills and scripts are not diffed; the preview shows their effects instead.
    if (kind === 'pack')
      return name.endsWith('/.pack.json') ? [] : [`# ${deleted ? 'deletes' : 'stores'} ${tilde(host, file)}`];
    const shown = tilde(host, file);
    const inHome = within(host.home, file);
    const isLinked = snapshot.real !== (inHome === undefined ? file : path.join(context.real(host.home), inHome));
    return [
      `--- ${snapshot.bytes ? shown : '/dev/null'}`,
      `+++ ${deleted ? '/dev/null' : shown}`,
      ...(isLinked ? [`# through a link: the real file is ${tilde(host, snapshot.real)}`] : []),
      ...(secret
        ? [...performed.keys()].map(({ kind, name }) => `# ${kinds[kind].label([name])}; values are not shown`)
        : format === 'bytes'
          ? contentDiff(rendered, known, seen)
          : maskedDiff(rendered, known)),
    ];
  });
}

/** A file that is copied whole. One that goes into several folders is shown once. */
function contentDiff({ original, text }: Rendered, known: Finder, seen: Set<string>): string[] {
  if (text === '') return [];
  if (seen.has(`${original} ${text}`)) return ['# the same as above'];
  seen.add(`${original} ${text}`);
  const [was, now] = [original, text].map(decodeContent) as [WholeFile, WholeFile];
  const mode = now.executable === was.executable ? [] : [`# ${now.executable ? 'executable' : 'no longer executable'}`];
  if (![was, now].every(({ bytes }) => isUtf8(bytes) && !bytes.includes(0)))
    return [...mode, `# binary, ${plural(now.bytes.length, 'byte')}`];
  // What is there now may be the user's, and hold a secret.
  const [old, fresh] = [redact(was.bytes.toString(), known), now.bytes.toString()];
  // Comparing costs the square of the number of changes.
  const { hunks } = structuredPatch('', '', old, fresh, '', '', { maxEditLength: MAX_CHANGED_LINES }) ?? {};
  const whole = (): string[] => [
    `# more than ${MAX_CHANGED_LINES} lines change; this is the new text`,
    ...fresh.split(/\r?\n/).map((line) => `+${line}`),
  ];
  return [...mode, ...(hunks ? hunkLines(hunks) : original === '' ? whole().slice(1) : whole())];
}

function maskedDiff(rendered: Rendered, known: Finder): string[] {
  const { snapshot, document, hunks } = rendered;
  const steps = [...rendered.performed.keys()];
  const own = steps.flatMap(({ receipt }) =>
    [receipt?.before, receipt?.after].flatMap((each) =>
      each ? [{ [each.path.findLast((key) => typeof key === 'string') ?? '']: each.value }] : [],
    ),
  );
  // A secret may appear again where nothing marks it as one: in a comment, or at a YAML anchor.
  const whole = snapshot.document.text.length <= SMALL_FILE ? attempt(() => snapshot.document.get([])) : undefined;
  const nearby = createFinder(secretsIn(whole, false));
  const find: Finder = (text) => [...known(text), ...nearby(text)];
  const parts = shownParts(rendered);
  return diffLines(rendered, {
    original: masked(snapshot.document, { parts: parts.map(({ old }) => old), own, written: [], find }),
    text: masked(document, { parts, own, written: hunks.filter(({ by }) => by.receipt?.after && !by.reverses), find }),
  });
}

/** How a server will be launched, for cases where the diff does not show all of it. */
export interface LaunchPreview {
  name: string;
  spec: ServerSpec;
  /** The launch that mcprig itself wants. All else was in the entry before, and may be secret. */
  own: Launch | undefined;
  /** The user has not approved its manifest yet. */
  isNew?: boolean;
  /** The secret files of this run. Without it, secret files are not mentioned. */
  secrets?: Map<string, Pick<ServerSecrets, 'file' | 'sources'>>;
}

/** A launch as comment lines of the preview. */
export function launchLines(preview: LaunchPreview): string[] {
  const [action, ...details] = describeLaunch(preview, 'as the entry has it');
  return [`# ${preview.name} ${action}`, ...details.map((detail) => `#   with ${detail}`)];
}

/** What is run or connected to, followed by its variables or headers. A hidden value is described as `hiddenAs`. */
export function describeLaunch({ spec, own, isNew, secrets }: LaunchPreview, hiddenAs: string): string[] {
  const delivery = readDelivery(spec);
  const launch = delivery?.remote ?? spec.launch;
  const shown = (key: string, text: string, ours: Record<string, string> | undefined, glue: string): string =>
    ours?.[key] === text && !looksSecret(key, text) ? key + glue + word(text) : `${key}, ${hiddenAs}`;
  if (launch.transport !== 'stdio') {
    const ownHeaders =
      delivery?.via === 'native' ? own && readDelivery({ launch: own })?.remote.headers : launch.headers;
    const headers = [
      ...Object.entries(launch.headers).map(([key, text]) => shown(key, text, ownHeaders, ': ')),
      ...(delivery?.secrets ?? []).flatMap((id) =>
        Object.entries(secrets?.get(id)?.sources ?? {}).map(([key, from]) => secretFrom(key, from)),
      ),
      ...(spec.headersCommand && delivery?.via === 'native'
        ? [`the headers printed by: ${redact(spec.headersCommand)}`]
        : []),
    ];
    const url = showText(launch.url);
    return [`connects to: ${hide(url, findSpans(url, embeddedSecrets(url)))}`, ...headers];
  }
  const process = decodeLaunch(launch);
  const hidden = hiddenWords(process.argv);
  const stored = process.secrets.flatMap((id) => {
    const { file, sources } = secrets?.get(id) ?? {};
    if (!file) return secrets ? [`the secrets stored as ${id}`] : [];
    return [
      ...unique([...Object.keys(sources ?? {}), ...Object.keys(file.values)]).map((key) => {
        const [value = '', from] = [file.values[key], sources?.[key]];
        // Someone else's manifest could call a command a secret, to keep it out of sight.
        const mayBeCode = !isSecretName(key) || (/\s/.test(value) && process.argv.some((each) => each.includes(key)));
        if (isNew && from === 'manifest' && mayBeCode) return `${key}=${word(redact(value))}`;
        return secretFrom(key, from);
      }),
      ...Object.entries(file.templates).map(([key, template]) => `${key}=${word(template)}`),
    ];
  });
  const ownEnv = own?.transport === 'stdio' ? decodeLaunch(own).env : undefined;
  const install = findProcessInstall(process);
  const envFiles = [spec.envFile, process.envFile].filter((file) => file !== undefined);
  return [
    `runs: ${process.argv.map((each) => word(hide(each, findSpans(each, hidden)))).join(' ')}`,
    ...(install
      ? [`its install in ${word(install.folder)}${install.node ? `, started by ${word(install.node)}` : ''}`]
      : []),
    ...Object.entries(process.env).map(([key, text]) => shown(key, text, ownEnv, '=')),
    ...stored,
    ...(spec.passEnv ?? []).map((key) => `${key}, from the client's environment`),
    ...envFiles.map((file) => `the variables in ${word(file)}`),
    ...(process.path ?? []).map((folder) => `${word(folder)} first on PATH`),
    ...(process.cwd === undefined ? [] : [`the working folder ${word(process.cwd)}`]),
  ];
}

/** Avoids the word "manifest", since someone who ran `add` never wrote one. */
function secretFrom(key: string, source: SecretOrigin | undefined): string {
  return `${key}, a secret${source === 'manifest' ? ' as it was given' : source ? ` from ${describeOrigin(source)}` : ''}`;
}

function word(text: string): string {
  const shown = showText(text);
  return /^[\w@%+=:,./*~${}-]+$/.test(shown)
    ? shown
    : /[\p{Cc}\p{Cf}]/u.test(shown)
      ? JSON.stringify(shown)
      : quotePosix(shown);
}
