import { type ParseError, parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';

export type Entry = Record<string, unknown>;

const containers = ['mcpServers', 'mcp_servers', 'servers', 'mcp', 'context_servers', 'extensions'];

/** A server's entry in a client's file, read by none of the tools' own code. Throws if the file does not parse. */
export function entryIn(file: string, text: string, server: string): Entry | undefined {
  const config = parse(file, text.replace(/^\ufeff/, '')) as Record<string, Entry[] | Record<string, Entry>>;
  const servers = containers.map((key) => config[key]).find(Boolean);
  return Array.isArray(servers) ? servers.find(({ name }) => name === server) : servers?.[server];
}

/** A file with one setting of the user's, so that there is something to keep and to back up. */
export function smallConfig(file: string): string {
  if (file.endsWith('.toml')) return 'theme = "dark"\n';
  return file.endsWith('.yaml') ? 'theme: dark\n' : '{\n  "theme": "dark"\n}\n';
}

/** Claude Code's file as it grows: a record and a prompt history for each project, not all of it ASCII. */
export function largeClaudeConfig(bytes: number): string {
  const project = (number: number): Entry => ({
    allowedTools: [],
    history: Array.from({ length: 40 }, (_, turn) => ({
      display: `Prompt ${turn} of project ${number}: why does "npm test" fail after the café → bistro rename?\nFix it.`,
      pastedContents: {},
    })),
    mcpServers: {},
    hasTrustDialogAccepted: true,
    lastCost: number / 7,
  });
  const config = (count: number): string => {
    const projects = Array.from({ length: count }, (_, number) => [`/home/me/project-${number}`, project(number)]);
    const mcpServers = { other: { type: 'stdio', command: 'other', args: [] } };
    return JSON.stringify(
      { numStartups: 412, theme: 'dark', projects: Object.fromEntries(projects), mcpServers },
      null,
      2,
    );
  };
  return config(Math.ceil((100 * bytes) / Buffer.byteLength(config(100))));
}

function parse(file: string, text: string): unknown {
  if (file.endsWith('.toml')) return parseToml(text);
  if (file.endsWith('.yaml')) return parseYaml(text);
  try {
    return JSON.parse(text); // Far quicker on the large files.
  } catch (error) {
    const errors: ParseError[] = [];
    const config = parseJsonc(text, errors, { allowTrailingComma: true });
    if (errors.length > 0) throw error;
    return config;
  }
}
