import { embeddedSecrets, isSecretName, looksSecret, secretsInArguments } from '../formats/secrets.ts';
import { unique } from '../formats/value.ts';
import type { Manifest, Server } from './schema.ts';
import { headerVariable, secretsNamedIn } from './variables.ts';

/** A credential that stood in the manifest's text. */
export interface Literal {
  server: string;
  name: string;
  value: string;
}

/** What a README puts where the user's own credential belongs. */
export const placeholder =
  /^<.*>$|^\[.*\]$|^\.{3}$|^x{4,}$|(?:^|[^a-z])your[-_ ].*(?:key|token|secret|password)|[-_ ]here$|^\$\{input:.*\}$/i;

/** Splits a manifest into a copy that names its secrets only, and the values that it held. */
export function withoutLiterals(manifest: Manifest): { manifest: Manifest; literals: Literal[] } {
  const literals: Literal[] = [];
  const servers = Object.entries(manifest.mcpServers ?? {}).map(([name, server]): [string, Server] => {
    // A README's `<YOUR_API_KEY>` is a secret still to be given.
    const take = (variable: string, value: string): void => {
      if (!placeholder.test(value)) literals.push({ server: name, name: variable, value });
    };
    const clean = { ...server };
    const secrets = [...(server.secrets ?? [])];
    if (server.env) {
      const entries = Object.entries(server.env).map(([key, value]) => [key, plainReferences(value)] as const);
      const kept = entries.filter(([key, value]) => {
        const isLiteral = secretsNamedIn(value).length === 0 && (looksSecret(key, value) || secrets.includes(key));
        if (!isLiteral && !value.startsWith('${input:') && value !== `\${${key}}`) return true;
        if (isLiteral && value !== '') take(key, value);
        secrets.push(key);
        return false;
      });
      clean.env = Object.fromEntries(kept);
    }
    if (server.headers) {
      const entries = Object.entries(server.headers).map(([key, written]) => {
        const [, scheme = '', value = ''] = /^((?:Bearer|Basic|Token) +)?(.*)$/is.exec(plainReferences(written)) ?? [];
        if (
          secretsNamedIn(value).length > 0 ||
          !(looksSecret(key, value) || (isSecretName(key) && value.includes('${')))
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

/** Credentials in arguments or a URL, which no private file can deliver. */
export function exposedSecrets(server: Pick<Server, 'args' | 'url'>): string[] {
  return [...secretsInArguments(server.args ?? []), ...embeddedSecrets(server.url ?? '')];
}

/** Every secret that a server needs, by name. */
export function secretNames(server: Server): string[] {
  const templates = Object.values({ ...server.env, ...server.headers });
  return unique([...(server.secrets ?? []), ...templates.flatMap(secretsNamedIn)]);
}

function plainReferences(value: string): string {
  return value.replaceAll(/\$\{env:(\w+)\}/g, (_, name: string) => `\${${name}}`);
}
