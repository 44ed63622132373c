import path from 'node:path';
import { slug } from '../formats/ids.ts';
import type { JsonMap } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import type { Manifest } from '../manifest/schema.ts';

/** What a reader made of a pasted text: a manifest that is still to be validated. */
export interface Pasted {
  value: JsonMap;
  /** The detected format, for the "Read as ..." message. Undefined for an mcprig manifest. */
  recognised?: string;
  style: Reading['style'];
  diagnostics: Diagnostic[];
}

/** A name for a server that came without one: its package's, or its host's. */
export function derivedName({ command, args, url }: JsonMap): string {
  const words = [command ?? [], args ?? []].flat().map(String);
  const address =
    typeof url === 'string'
      ? url
      : words.find((word) => /^https?:\/\//.test(word) && words.some((each) => each.startsWith('mcp-remote')));
  const labels = /^https?:\/\/([^/:?]+)/
    .exec(address ?? '')?.[1]
    ?.split('.')
    .filter((label) => !/^(?:mcp|api|www)$/.test(label));
  const isValue = (at: number): boolean =>
    /^(?:-[evp]|--(?:env|volume|mount|name|network|from|with|directory|python|env-file|platform|user))$/.test(
      words[at - 1] ?? '',
    );
  const program =
    words.find((word, at) => !isValue(at) && !/^-|^(?:run|exec|dlx|tool|x)$/.test(word) && !isRunner(word)) ?? '';
  const [own, owner] = program
    .replace(/(?<=.)[@:][^/\\]*$|\.(?:[cm]?[jt]s|py|exe)$/, '')
    .split(/[\\/]/)
    .reverse();
  const name = labels
    ? labels.at(labels.length > 1 ? -2 : 0)
    : /^(?:mcp|server|mcp-server|index|main)$/.test(own ?? '')
      ? owner
      : own;
  return /[A-Za-z]/.test(name ?? '') ? slug(name as string).replace(/^_+/, '') : 'server';
}

/** Whether a program only starts the package or script that follows it. */
export function isRunner(program: string): boolean {
  return /^(?:npx|npm|pnpm|pnpx|yarn|bunx?|node|deno|uvx?|pipx|python[\d.]*|docker|podman|dnx|dotnet|java|go|cmd)(?:\.\w+)?$/.test(
    path.win32.basename(program),
  );
}

/** Whether a word names a package or a registry record, rather than a server. */
export function isPackageSource(word: string): boolean {
  return /^(?:npm|pypi):|^@[^/\s]+\/\S+$|^[a-z\d-]+(?:\.[a-z\d-]+)+\/[\w.-]+(?:@\S+)?$/i.test(word);
}

/** How a manifest's texts are to be read. */
export interface Reading {
  /**
   * `snippet`: written for some client. `manifest`: written for mcprig. `words`: typed after `add NAME --`, where the
   * command and its arguments are exact text.
   */
  style: 'snippet' | 'manifest' | 'words';
  /** Take placeholders and doubtful references as text. */
  asWritten?: boolean;
  /** Names that are not secrets, whatever they look like. */
  plain?: string[];
  /** For a team's files, which can hold no home path. */
  portable?: boolean;
  /** The setup's previous manifest. Values that it treated as plain text or as secrets are treated the same again. */
  earlier?: Manifest;
}
