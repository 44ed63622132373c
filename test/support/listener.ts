import { once } from 'node:events';
import http from 'node:http';
import { onTestFinished } from 'vitest';

/** An HTTP server on loopback that answers everything with `status`, and counts who connects. */
export async function listener(status = 200) {
  let connections = 0;
  const server = http.createServer((_, response) => response.writeHead(status).end());
  server.on('connection', () => connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const address = `127.0.0.1:${server.address().port}`;
  return { address, url: `http://${address}`, connections: () => connections };
}
