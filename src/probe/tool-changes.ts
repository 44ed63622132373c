import { equal, unique } from '../formats/value.ts';
import { printable } from '../formats/words.ts';
import type { Tool } from './listing.ts';
import { listParameters } from './parameters.ts';

const SHOWN_NAMES = 20;
const SHOWN_CHANGES = 10;
/** How much of a description is quoted before the place where it changes. */
const LEAD = 20;

/** How a new version's tools differ from the old one's. `isAdditive` if no tool was changed or removed. */
export function describeToolChanges(old: Tool[], now: Tool[]): { text: string; isAdditive: boolean } {
  const [was, is] = [old, now].map((tools) => new Map(tools.map((tool) => [tool.name, tool]))) as [
    Map<string, Tool>,
    Map<string, Tool>,
  ];
  const added = [...is.keys()].filter((name) => !was.has(name));
  const gone = [...was.keys()].filter((name) => !is.has(name));
  const changed = [...is.values()]
    .map((tool) => ({
      name: tool.name,
      lines: was.has(tool.name) ? compareTool(was.get(tool.name) as Tool, tool) : [],
    }))
    .filter(({ lines }) => lines.length > 0);
  const sentences = Object.entries({
    'New tools': added,
    'Tools that are gone': gone,
    'Changed tools': changed.map(({ name }) => name),
  }).flatMap(([label, names]) => (names.length > 0 ? [`${label}: ${listNames(names)}.`] : []));
  const details = changed
    .slice(0, SHOWN_CHANGES)
    .flatMap(({ name, lines }) => lines.map((line) => `\n  | ${printable(name, 80)}: ${line}`));
  return {
    text: (sentences.join(' ') || 'Its tools are the same.') + details.join(''),
    isAdditive: gone.length + changed.length === 0,
  };
}

function compareTool(old: Tool, now: Tool): string[] {
  const [was, is] = [old, now].map(
    ({ inputSchema }) => new Map(listParameters(inputSchema).map((each) => [each.name, each])),
  );
  const names = unique([...(was?.keys() ?? []), ...(is?.keys() ?? [])]);
  const parts = Object.entries({
    'new arguments': names.filter((name) => !was?.has(name)),
    'arguments that are gone': names.filter((name) => !is?.has(name)),
    'changed arguments': names.filter((name) => was?.has(name) && is?.has(name) && !equal(was.get(name), is.get(name))),
  }).flatMap(([label, own]) => (own.length > 0 ? [`${label}: ${listNames(own)}`] : []));
  return [
    ...compareTexts(old.description, now.description),
    ...parts,
    ...(parts.length === 0 && !equal(old.inputSchema, now.inputSchema) ? ['its input schema has changed'] : []),
    ...(equal(old.outputSchema, now.outputSchema) ? [] : ['its output schema has changed']),
    ...(equal(old.annotations, now.annotations)
      ? []
      : [`its annotations are now ${printable(JSON.stringify(now.annotations ?? {}))}`]),
  ];
}

function compareTexts(old = '', now = ''): string[] {
  if (old === now) return [];
  let same = 0;
  while (same < old.length && old[same] === now[same]) same++;
  const from = same > 3 * LEAD ? same - LEAD : 0;
  const quote = (text: string): string => `"${from > 0 ? '…' : ''}${printable(text.slice(from))}"`;
  return [`description was ${quote(old)}`, `description is  ${quote(now)}`];
}

function listNames(names: string[]): string {
  const more = names.length > SHOWN_NAMES ? ` and ${names.length - SHOWN_NAMES} more` : '';
  return (
    names
      .slice(0, SHOWN_NAMES)
      .map((name) => printable(name, 80))
      .join(', ') + more
  );
}
