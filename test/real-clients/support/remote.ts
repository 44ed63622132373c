import { spawn } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { referenceServer } from './machine.ts';

const transports = { http: ['streamableHttp', '/mcp'], sse: ['sse', '/sse'] };

/** Starts server-everything behind a gate that refuses a request without these headers. Returns the gate's URL. */
export async function remoteServer(box, transport, required) {
  const [mode, path] = transports[transport];
  const port = await freePort();
  const env = { ...box.env, PORT: port };
  const child = spawn(process.execPath, [referenceServer('everything'), mode], { env, stdio: 'ignore' });
  onTestFinished(() => void child.kill());
  await expect.poll(() => knock(port), { timeout: 60_000 }).toBe(true);

  const gate = http.createServer((request, response) => {
    const { method, url, headers } = request;
    if (Object.entries(required).some(([name, value]) => headers[name.toLowerCase()] !== value)) {
      return void response.writeHead(403).end();
    }
    const forwarded = http.request({ host: '127.0.0.1', port, method, path: url, headers }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(response);
    });
    request.pipe(forwarded).on('error', () => response.destroy());
    response.on('close', () => forwarded.destroy());
  });
  await once(gate.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => gate.close().closeAllConnections());
  return `http://127.0.0.1:${gate.address().port}${path}`;
}

async function freePort() {
  const server = net.createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function knock(port) {
  const socket = net.connect(port, '127.0.0.1');
  await once(socket, 'connect');
  socket.destroy();
  return true;
}
