import type { Span } from '../formats/syntax.ts';
import { isSecretName, splitScheme } from './recognise.ts';

// Recognises the placeholders that READMEs use where the user's own value belongs.

const you = '(?:your|YOUR|Your)';
const exampleUser = String.raw`(?:user_?name|user|you|me|name|yourname|your[-_]?user(?:[-_]?name)?|my[-_]?user(?:name)?|john(?:\.?doe)?)`;
const restOfPath = String.raw`[^,;:"'\s]*`;

/** Placeholders that may be part of a longer text. Earlier ones win where they overlap. */
const parts = [
  // /path/to/dir, C:\path\to, /absolute/path, /Users/username/...
  String.raw`(?<![\w.:/\\<[{-])(?:[A-Za-z]:)?[\\/]*(?:(?:absolute|full|abs|your|local|some|custom|my)[\\/_-]+)?path[\\/_-]+to(?![a-z])${restOfPath}`,
  String.raw`(?<![\w.:/\\-])(?:[A-Za-z]:)?[\\/]+(?:(?:absolute|full|your|some)[\\/_-]+[\w-]*path|your[\\/_-])${restOfPath}`,
  String.raw`(?<![\w.:/\\-])(?:[A-Za-z]:)?[\\/]+(?:Users|home)[\\/]+${exampleUser}(?![\w.-])${restOfPath}`,
].map((source) => new RegExp(source, 'gi'));
parts.push(
  // https://your-server.example.com: all of the host is the user's own.
  /(?<=:\/\/)(?:[\w-]{1,60}\.){0,3}(?:your[\w-]{0,60}|<[^<>]{1,60}>)(?:\.[\w-]{1,60}){0,3}\.(?:example|your-?\w{1,20}|domain|company)\.(?:com|org|net)\b/gi,
  // <your-org>, <<TOKEN>>; but not HTML, a comparison or a redirection.
  /(?<![\w<])<<?(?!\/)[A-Za-z_][^<>\n="]{0,200}(?<![\s/])>>?(?![^<]*<\/)|(?<=\w[-_])<[A-Za-z][\w -]{0,80}>/g,
  // {organization}, {{API_KEY}}, [YOUR_KEY]
  /(?<![$%\w{])(?:\{\{ ?[A-Za-z][\w.-]{1,60} ?\}\}|\{(?:[A-Z][A-Z0-9_]{2,60}|your[\w -]{1,60})\})|(?<=:\/\/\S{0,300})(?<!\$)\{[A-Za-z][\w-]{1,60}\}/g,
  /\[(?:[A-Z][A-Z0-9]*(?:[_-][A-Z0-9]+)+|[Yy]our[\w -]{1,60})\]/g,
  // YOUR_API_KEY, sk-your-key, your.email@company.com, yourdomain, TOKEN_HERE, INSERT_KEY
  new RegExp(
    String.raw`(?<![\w-])(?:[A-Za-z]{1,12}[_-]){0,3}${you}(?:[_-][\w-]*\w|\.[\w.-]+@[\w.-]+\w|[A-Z][A-Za-z]+|(?:company|domain|org|name|user|site|instance|project|team|token|key|api|email|password|app|workspace|account)[a-z]*)(?:@[\w.-]+\w|\.(?:com|org|net|io)\b)?`,
    'g',
  ),
  /(?<![\w-])(?:[\w-]{1,80}[_-](?:here|HERE)|(?:INSERT|REPLACE|PASTE|ENTER|PUT)[_-][\w-]{1,80}|(?:insert|replace|paste|enter)[_-](?:with|me|your)[\w-]{0,80}|change[_-]?me|CHANGE[_-]?ME)(?![\w-])/g,
  // {"key": "..."}
  /(?<=: ?")(?:\.{3}|…)(?=")/g,
  // you@gmail.com
  /^(?:you|me|user(?:name)?|name|e?mail|john(?:\.doe)?)@[\w-]+\.(?:com|org|net)$/g,
  // myorg, my-project-id, /local-directory
  /^my[-_]?(?:org(?:ani[sz]ation)?|company|project|bucket|workspace|team|account|user|db|database|cluster|repo|profile)(?:[-_]?(?:name|id))?$|^\/local[-_](?:directory|dir|folder|path)(?![\w-])/g,
  // ntn_****, xoxb-..., sk-xxxx
  /(?<![\w-])(?:[A-Za-z][\w-]{0,30}(?:\*{3,}|…|(?<=[_-]\w{0,12})\.{3})|(?:[\w-]{0,30}[_-])?(?:x{3,}|X{3,})(?:[_-]?(?:x|X)+)*|[\w-]{1,12}(?:x{6,}|X{6,}))(?![\w*.-]*\w)/g,
);

/** A cheap pre-check for `parts`. Most values match none of them, and the patterns take milliseconds to compile. */
const hint = /path|your|users|home|here|insert|replace|paste|enter|put|change|local|^my|xxx|\.{3}|\w@|[<{[*…]/i;

/** Texts that are a placeholder only as a whole. */
const whole =
  /^(?:https?[([]s[)\]]:\/\/\S+|\.{3}|…|\*{3,}|\[[A-Za-z][^[\]"',]{2,200}\]|\[[A-Z][^[\]"]* [^[\]"]*\]|(?:your|enter|insert|paste|replace with) [\w ./'-]{2,80}|\{[A-Za-z][\w-]{1,60}\})$/i;

/** Values that just say "key" or "token". They are placeholders when the variable's name is a credential's. */
const echo =
  /^(?:(?:my|the|an?|some|example|sample|dummy|actual|api|access|auth|bearer|client|personal|secret|private)[-_ .]?)*(?:key|token|secret|password|pat|pass|credentials?|value)$|^(?:todo|tbd|placeholder|redacted)$/i;
/** A description of the value, where the value belongs. */
const prose = /^(?:optional|required)[,:] |[,(] ?(?:such as|e\.g\.,?) \S+$|^[\w ]{3,40}, \S+ \| \S/i;
const credentialInWords = /^(?:[A-Za-z]+ ){1,6}(?:key|token|secret|password)$/i;
const variableLike = /^[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$/;
const namesSomething =
  /(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD|PAT|ID|NAME|URL|URI|PATH|DIR|REGION|HOST|USER|USERNAME|EMAIL|STRING|REF)$/;

/** A login in a connection string that is only an example. */
const exampleLogin =
  /^[a-z][\w+.-]*:\/\/[^\s/:@]*:(?:<[^>]*>|\[[^\]]*\]|\{[^}]*\}|\**|x+|(?:my|your|db)?[_-]?(?:pass(?:word|wd)?|pwd|secret))@/i;
/** An example host that the user is meant to replace. */
const exampleHost =
  /^https?:\/\/(?:[\w.-]*[.-])?(?:example[.-][\w.-]+|my-?(?:company|instance|org|domain|site|server)[\w.-]*)(?![\w.-])|^[\w.+-]+@(?:example|company|domain)\.com$/i;

/** The host part of an example URL. A company-like host may belong to a stranger; example.com belongs to no one. */
const companyHost =
  /(?<=^https?:\/\/)(?:[\w.-]*[.-])?(?:my-?(?:company|instance|org|domain|site|server)|example(?!\.(?:com|org|net)(?![\w.-])))[.-][\w.-]+/i;
const reservedHost = /(?<=^https?:\/\/)(?:[\w.-]*\.)?example\.(?:com|org|net)(?![\w.-])/i;

/** Where an address has a host that a README made up. A reserved one counts only if a credential would be sent to it. */
export function exampleHostIn(text: string, hasCredential: boolean): Span | undefined {
  const match = companyHost.exec(text) ?? (hasCredential ? reservedHost.exec(text) : null);
  return match ? { start: match.index, end: match.index + match[0].length } : undefined;
}

/** Descriptions of a value. In a manifest or command they may be real, so they count only in a README's snippet. */
const described = [
  // {path/to/file.json}, path to your settings file
  /^\{[\w .\\/-]*[\\/][\w .\\/-]*\}$|^(?:(?:the|absolute|full) )*path (?:to|of) [\w .'/-]+$/i,
  // jenkins-host, http://jenkins-host:8080, server-executable
  /(?<=^|:\/\/|@)[a-z]+[-_](?:host(?:name)?|executable|server[-_](?:url|address))(?=$|[:/])/,
  // Database=MyDB
  /(?<=(?:^|;) ?[A-Za-z][\w ]{0,30}=)[Mm]y_?(?:DB|Db|[Dd]atabase|[Ss]erver|[Uu]ser)\w{0,12}(?=$|;)/,
];

export function describedValuesIn(text: string): Span[] {
  const matches =
    text.length > 4096
      ? []
      : described.flatMap((pattern) => [...text.matchAll(new RegExp(pattern, `${pattern.flags}g`))]);
  return matches.map(({ 0: match, index }) => ({ start: index, end: index + match.length }));
}

/** A made-up id or name, or a path in some other person's home folder. */
const exampleValue =
  /(?:abcd?e?f?|token|key|secret|pass(?:word)?)123|123456|654321|^my[-_][\w-]+$|^(?:[A-Za-z]:)?[\\/]+(?:Users|home)[\\/]+\w|(?:^|[\\/])(?:example|sample|foo)(?![a-z])/i;

/** Where a text holds placeholders. `name` is the variable, header or flag that it is the value of. */
export function placeholdersIn(text: string, name = ''): Span[] {
  if (text.length > 4096) return [];
  const all = [{ start: 0, end: text.length }];
  const [scheme, value] = splitScheme(text);
  if (/[^\w/@-]/.test(text) && (whole.test(text) || prose.test(text) || exampleLogin.test(text))) return all;
  const isEcho = isSecretName(name) && (echo.test(value) || credentialInWords.test(value));
  // In REGION=AWS_REGION the value repeats its name; in KEY_FROM=API_KEY it may be intentional.
  const repeatsName = isSecretName(name) ? namesSomething.test(value) : lastWord(value) === lastWord(name);
  // CB_USERNAME=username, or CONNECTION_STRING=db://connection-string.
  const spelled = `_${value.replace(/^\w+:\/\//, '').replaceAll('-', '_')}`.toUpperCase();
  const spellsName = `_${name.replaceAll('-', '_')}`.toUpperCase().endsWith(spelled) && namesSomething.test(spelled);
  if (isEcho || spellsName || (variableLike.test(value) && repeatsName))
    return [{ start: scheme.length, end: text.length }];

  const spans: Span[] = [];
  for (const pattern of hint.test(text) ? parts : []) {
    for (const { 0: match, index: start } of text.matchAll(pattern)) {
      // In `Password=YourPassword123!;` all of the value is the example, not only its words.
      const key = /([\w-]{1,80})=$/.exec(text.slice(Math.max(start - 81, 0), start))?.[1];
      const rest =
        key && isSecretName(key) && /^\w/.test(match) ? /^[^\s;&,"']*/.exec(text.slice(start + match.length))?.[0] : '';
      const end = start + match.length + (rest?.length ?? 0);
      if (!spans.some((other) => other.start < end && start < other.end)) spans.push({ start, end });
    }
  }
  const parameter = /[?&]([\w-]+)=([^&#\s]+)/g;
  for (const { 1: key = '', 2: own = '', 0: match, index } of spans.length === 0 ? text.matchAll(parameter) : []) {
    if (isSecretName(key) && (echo.test(own) || (variableLike.test(own) && namesSomething.test(own))))
      spans.push({ start: index + match.length - own.length, end: index + match.length });
  }
  return spans.sort((a, b) => a.start - b.start);
}

export function isPlaceholder(text: string, name = ''): boolean {
  return placeholdersIn(text, name).length > 0;
}

/** Whether a value, such as an address, looks like an example. It may be real, so this is only worth a warning. */
export function looksLikeExample(text: string, isVariable: boolean): boolean {
  return (
    exampleHost.test(text) ||
    exampleValue.test(text) ||
    (isVariable && variableLike.test(text) && namesSomething.test(text))
  );
}

function lastWord(name: string): string | undefined {
  return name.toUpperCase().split(/[_-]/).at(-1);
}
