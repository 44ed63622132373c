import { unique } from '../formats/value.ts';
import { inputsIn } from '../manifest/inputs.ts';
import type { Manifest, Server } from '../manifest/schema.ts';
import { headerVariable, secretsNamedIn } from '../manifest/variables.ts';
import { isPlaceholder } from './placeholders.ts';
import {
  assignedSecrets,
  embeddedSecrets,
  isSecretName,
  looksSecret,
  secretsInArguments,
  splitScheme,
} from './recognise.ts';
import { redact } from './redact.ts';

/** A credential that was written in the manifest's text. */
export interface Literal {
  server: string;
  name: string;
  value: string;
}

export interface Exceptions {
  /** Variables and headers that are not secrets. */
  plain?: string[];
  /** Whether a server's variable is a secret, though it does not look like one. */
  wasSecret?: (server: string, key: string) => boolean;
}

/** Splits a manifest into a copy that names its secrets only, and the values that it held. */
export function withoutLiterals(
  manifest: Manifest,
  { plain = [], wasSecret }: Exceptions = {},
): { manifest: Manifest; literals: Literal[] } {
  const literals: Literal[] = [];
  const servers = Object.entries(manifest.mcpServers ?? {}).map(([name, server]): [string, Server] => {
    const take = (variable: string, value: string): void => {
      if (!isPlaceholder(value) && !value.includes('${input:')) literals.push({ server: name, name: variable, value });
    };
    const clean = { ...server };
    const secrets = [...(server.secrets ?? [])];
    if (server.env) {
      const entries = Object.entries(server.env).map(([key, value]) => [key, plainReferences(value)] as const);
      const kept = entries.filter(([key, value]) => {
        if (inputsIn(manifest, value).length > 0) return true;
        const isSecret =
          secrets.includes(key) || (!plain.includes(key) && (looksSecret(key, value) || wasSecret?.(name, key)));
        const isLiteral = secretsNamedIn(value).length === 0 && isSecret;
        if (!isLiteral && !value.startsWith('${input:') && value !== `\${${key}}`) return true;
        if (isLiteral && value !== '') take(key, value);
        secrets.push(key);
        return false;
      });
      // A password may appear next to a reference, as in `postgres://me:PASSWORD@host/${DB}`.
      const withNames = (key: string, text: string): string =>
        inlineSecrets(text).reduce((result, value, at) => {
          const variable = `${key.replaceAll(/\W/g, '_')}_SECRET${at > 0 ? `_${at + 1}` : ''}`;
          take(variable, value);
          return result.replaceAll(value, () => `\${${variable}}`);
        }, text);
      clean.env = Object.fromEntries(
        kept.map(([key, value]) => [key, plain.includes(key) ? value : withNames(key, value)]),
      );
    }
    if (server.headers) {
      const entries = Object.entries(server.headers).map(([key, written]) => {
        const [scheme, value] = splitScheme(plainReferences(written));
        if (
          secretsNamedIn(value).length + inputsIn(manifest, value).length > 0 ||
          plain.includes(key) ||
          !(looksSecret(key, value) || (isSecretName(key) && /\$\{(?!=)/.test(value)))
        ) {
          return [key, scheme + value];
        }
        take(headerVariable(name, key), value);
        return [key, `${scheme}\${${headerVariable(name, key)}}`];
      });
      clean.headers = Object.fromEntries(entries);
    }
    if (secrets.length > 0) clean.secrets = unique(secrets);
    return [name, clean];
  });
  return {
    manifest: manifest.mcpServers ? { ...manifest, mcpServers: Object.fromEntries(servers) } : manifest,
    literals,
  };
}

/** The credentials inside a text that also has references. */
function inlineSecrets(text: string): string[] {
  if (!text.includes('${')) return [];
  const assigned = assignedSecrets(text).map(({ start, end }) => text.slice(start, end));
  return unique([...embeddedSecrets(text), ...assigned]).filter((value) => !value.includes('$'));
}

/** A manifest's checks with no credential in their addresses, as a receipt may hold them. */
export function withoutCheckSecrets(manifest: Manifest): Manifest {
  if (!manifest.checks) return manifest;
  return {
    ...manifest,
    checks: manifest.checks.map((check) => (check.http ? { ...check, http: redact(check.http) } : check)),
  };
}

/** Credentials in arguments or a URL, which no private file can deliver. */
export function exposedSecrets(server: Pick<Server, 'args' | 'url'>): string[] {
  return [...secretsInArguments(server.args ?? []), ...embeddedSecrets(server.url ?? '')];
}

/** Every secret that a server needs, by name. */
export function secretNames(server: Server): string[] {
  const templates = Object.values({ ...server.env, ...server.headers });
  return unique([...(server.secrets ?? []), ...[...templates, server.url ?? ''].flatMap(secretsNamedIn)]);
}

function plainReferences(value: string): string {
  return value.replaceAll(/\$\{env:(\w+)\}/g, (_, name: string) => `\${${name}}`);
}
