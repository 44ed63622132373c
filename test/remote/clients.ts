import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createInterface } from 'node:readline';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { onTestFinished, vi } from 'vitest';
import { binary } from '../support/sandbox.ts';

export const bridge = (...args) => ({ command: binary, args: ['bridge', ...args] });
export const desktop = '.config/Claude/claude_desktop_config.json';
export const entryIn = (box, file = desktop) => box.json(file).mcpServers.wiki;
const textOf = ({ content }) => content.map(({ text }) => text).join('\n');
export const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 20 });

/** The library's client on an entry, which gets none of the shell's variables. It answers all that a server may ask. */
export async function connect(box, { command, args, env }, mode = 'legacy') {
  const capabilities = { sampling: {}, elicitation: {}, roots: {} };
  const client = new Client({ name: 'test', version: '1' }, { capabilities, versionNegotiation: { mode } });
  const heard = [];
  client.fallbackNotificationHandler = async ({ method }) => void heard.push(method);
  client.setRequestHandler('roots/list', () => ({ roots: [{ uri: 'file:///my-root' }] }));
  client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { name: 'Ada' } }));
  client.setRequestHandler('sampling/createMessage', () => ({
    ...{ model: 'none', role: 'assistant' },
    content: { type: 'text', text: 'my-sample' },
  }));
  onTestFinished(() => client.close());
  const environment = { HOME: box.home, PATH: box.bin, ...env };
  await client.connect(new StdioClientTransport({ command, args, env: environment, cwd: '/', stderr: 'ignore' }));
  const call = async (name, given = {}, options?) => textOf(await client.callTool({ name, arguments: given }, options));
  return Object.assign(client, { heard, call });
}

/** Whether a client that starts this entry gets the tools. */
export async function reaches(box, entry) {
  const client = await connect(box, entry);
  const { tools } = await client.listTools();
  await client.close();
  return tools.length > 0;
}

/** A client that writes the lines itself, after the handshake. */
export async function byHand(box, { command, args }) {
  const child = spawn(command, args, { cwd: '/', env: box.env, stdio: ['pipe', 'pipe', 'ignore'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const exited = once(child, 'exit').then(([code]) => code);
  const messages = [];
  createInterface(child.stdout).on('line', (line) => line.endsWith('}') && messages.push(JSON.parse(line)));
  child.stdin.on('error', () => {});
  let ids = 0;
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const ask = (method, params?) => {
    const id = ++ids;
    send({ id, method, params });
    return until(() => messages.find((message) => message.id === id && !message.method));
  };
  const clientInfo = { name: 'test', version: '1' };
  const greeting = await ask('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo });
  send({ method: 'notifications/initialized' });
  return { child, exited, messages, send, ask, greeting };
}

/** The text of clients' files and the receipts: all in the home folder but what the docs say holds secrets. */
export function publicText(box) {
  return fs
    .readdirSync(box.home, { recursive: true, encoding: 'utf8' })
    .filter(
      (name) =>
        !/^\.config\/mcprig\/secrets|mcprig\/(?:bin|backups|journal)/.test(name) && fs.lstatSync(box.at(name)).isFile(),
    )
    .map(box.read)
    .join('\n');
}
