import { linkOwner } from '../clients/add-command.ts';
import { TextError } from '../formats/syntax.ts';
import { compact, type Json, type JsonMap } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import { isPlaceholder } from '../secrets/placeholders.ts';
import { fromEntry } from './paste-shell.ts';
import type { Pasted } from './pasted.ts';

/** The install links in a text, which may be Markdown or HTML. */
export function linksIn(text: string): string[] {
  const trimmed = text.trim();
  if (linkOwner(trimmed) && !trimmed.includes('\n')) return [trimmed];
  const candidates = text.match(/(?<![\w=%])(?:https:\/\/|[a-z][\w+-]{1,20}:)[^\s"'<>)]+/g) ?? [];
  return candidates.filter(linkOwner).map((link) => link.replaceAll('&amp;', '&'));
}

/** The server that an install link carries. The link is only decoded, never opened. */
export function readLink(link: string): Pasted {
  const recognised = `an install link for ${linkOwner(link)}`;
  const query = link.slice(link.indexOf('?') + 1);
  const target = /^url=(.*)$/s.exec(query)?.[1];
  const inner = target && decodedUntil(target, (text) => linkOwner(text) !== undefined);
  if (inner && linkOwner(inner)) return readLink(inner);

  // Split by hand: base64 that is not URL-encoded must keep its `+`.
  const parameters = query.split('&').map((each) => each.split(/=(.*)/s) as [string, string?]);
  const all = (name: string): string[] =>
    parameters.flatMap(([key, value]) => (key === name && value !== undefined ? [value] : []));
  const words = (name: string): string[] => all(name).map((value) => decoded(value.replaceAll('+', ' ')));
  const [config] = all('config');
  const [name] = [...words('name'), ...words('id')];
  if (config === undefined && all('cmd').length + all('url').length > 0)
    return { ...fromEntry(fromParameters(words), words('id')[0] ?? name), recognised };

  const { config: wrapped, ...value } = jsonIn(config ?? query) as JsonMap;
  const [inputs] = all('inputs').map((text) => jsonIn(text.replaceAll('+', ' ')));
  const entry = {
    ...value,
    ...(typeof wrapped === 'string' ? (jsonIn(wrapped) as JsonMap) : (wrapped as JsonMap)),
    ...(inputs && { inputs }),
  };
  return { ...fromEntry(entry, name), recognised };
}

/** Goose's links spell the launch out. Each `env` or `header` is `NAME=description`, for the user to fill in. */
function fromParameters(words: (name: string) => string[]): JsonMap {
  const asked = (name: string): JsonMap =>
    Object.fromEntries(
      words(name).map((text) => {
        const [key = '', description = key] = text.split(/=(.*)/s);
        return [
          key,
          isPlaceholder(description, key) ? description : `<${description.replaceAll(/[<>="]/g, '').trim() || key}>`,
        ];
      }),
    );
  const [command, url, timeout] = ['cmd', 'url', 'timeout'].map((name) => words(name)[0]);
  const launch: JsonMap = url
    ? { url, headers: asked('header') }
    : { command: command as string, args: words('arg'), env: asked('env') };
  return compact({ ...launch, type: words('type')[0], tool_timeout_sec: timeout && Number(timeout) });
}

/** JSON that is URL-encoded, once or more, or in base64. */
function jsonIn(encoded: string): Json {
  const parse = (text: string): Json | undefined =>
    /^\s*[{[]/.test(text) ? attempt(() => JSON.parse(text)) : undefined;
  const text = decodedUntil(encoded, (each) => parse(each) !== undefined);
  const fromBase64 = (): Json | undefined =>
    parse(decodedUntil(Buffer.from(text, 'base64').toString(), (each) => parse(each) !== undefined));
  // A form encoder writes a space as `+`, which is not valid JSON between two values.
  const value = parse(text) ?? parse(text.replaceAll('+', ' ')) ?? fromBase64();
  if (value === undefined)
    throw new TextError(
      "the link's settings cannot be decoded",
      undefined,
      "Copy the whole link, or paste the server's config block from its README.",
    );
  return value;
}

function decodedUntil(text: string, isDone: (text: string) => boolean): string {
  let result = text;
  for (let round = 0; round < 4 && !isDone(result); round++) result = decoded(result);
  return result;
}

function decoded(text: string): string {
  return attempt(() => decodeURIComponent(text)) ?? text;
}
