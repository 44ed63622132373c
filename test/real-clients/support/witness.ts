import path from 'node:path';

const script = path.join(import.meta.dirname, 'witness.mjs');

/** A server or a hook for a manifest that keeps a log of how it was started and which of its tools were called. */
export function witness(box, name = 'witness') {
  const log = path.join(box.base, `${name}.log`);
  const launch = (role, args) => ({ command: 'node', args: [script, role, log, ...args] });
  const events = () => (box.exists(log) ? box.read(log).split('\n').filter(Boolean) : []).map((l) => JSON.parse(l));
  return {
    server: (...args) => launch('serve', args),
    hook: (...args) => launch('hook', args),
    starts: () => events().filter((event) => event.args),
    calls: () => events().flatMap((event) => event.called ?? []),
    /** Drops what was logged so far, so that mcprig's probe is not mistaken for a client. */
    forget: () => box.write(log, ''),
  };
}
