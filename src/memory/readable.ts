import { runInNewContext } from 'node:vm';
import { convert, type HtmlToTextOptions } from 'html-to-text';
import { attempt } from '../host/failure.ts';

const PARSE_MS = 10_000;
const skippedSelectors =
  'nav footer aside script style noscript template svg img button select [hidden] [aria-hidden=true]';

const layout: HtmlToTextOptions = {
  wordwrap: false,
  limits: { maxDepth: 256 },
  selectors: [
    ...skippedSelectors.split(' ').map((selector) => ({ selector, format: 'skip' })),
    ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
    ...['title', 'dt', 'dd'].map((selector) => ({ selector, format: 'block' })),
    // By default a table's cells run into one word.
    { selector: 'tr', format: 'block', options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
    ...['td', 'th'].map((selector) => ({ selector, format: 'cell' })),
    { selector: 'td > p', format: 'inline' },
  ],
  formatters: {
    cell(element, walk, builder) {
      builder.addInline('| ');
      walk(element.children, builder);
      builder.addInline(' ');
    },
  },
};

/** What a person would read in a response: for HTML, the title and the main content, without menus and scripts. */
export function readableText(bytes: Buffer, contentType: string, address: string): string {
  const isHtml = /html/i.test(contentType);
  const text = decoded(bytes, `${contentType} ${isHtml ? bytes.toString('latin1', 0, 1024) : ''}`);
  if (text.includes('\0')) throw new Error('it is binary, not text');
  // The parser's time is quadratic in the depth of the tags, and only `vm` can stop code that does not yield.
  const readable: string = isHtml
    ? runInNewContext('run()', { run: () => fromHtml(text, address) }, { timeout: PARSE_MS })
    : text;
  return readable.toWellFormed().trim();
}

function fromHtml(html: string, address: string): string {
  const pathRewrite = (link: string): string =>
    link.startsWith('#') ? link : (URL.parse(link, address)?.href ?? link);
  const options = {
    ...layout,
    selectors: [
      ...(layout.selectors ?? []),
      { selector: 'a', options: { pathRewrite, hideLinkHrefIfSameAsText: true } },
    ],
  };
  const textIn = (selector: string): string =>
    convert(html, { ...options, baseElements: { selectors: [selector], returnDomByDefault: false } }).trim();
  const main = /<main[\s>]/i.test(html) && textIn('main');
  return main ? `${textIn('head > title')}\n\n${main}` : convert(html, { ...options, baseElements: { selectors: [] } });
}

function decoded(bytes: Buffer, declarations: string): string {
  const marked = { fffe: 'utf-16le', feff: 'utf-16be', efbb: 'utf-8' }[bytes.toString('hex', 0, 2)];
  const charset = marked ?? /charset=["']?([\w-]+)/i.exec(declarations)?.[1];
  return (attempt(() => new TextDecoder(charset)) ?? new TextDecoder()).decode(bytes);
}
