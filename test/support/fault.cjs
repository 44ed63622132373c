// Preloaded into the bundle: makes the Nth change to the disk fail. $FAULT is "KIND N"; $FAULT_LOG gets each change.
const fs = require('node:fs');

const [kind, nth] = process.env.FAULT.split(' ');
const log = fs.openSync(process.env.FAULT_LOG, 'w');
const { writeSync } = fs;
let count = 0;

function fault(name, target) {
  writeSync(log, `${name} ${target}\n`);
  count++;
  // A full disk stays full; any other fault happens once.
  const takesSpace = /^(?:write|open|mkdir)/.test(name);
  if (kind === 'full' ? count < Number(nth) || !takesSpace : count !== Number(nth)) return undefined;
  if (kind === 'kill') process.kill(process.pid, 'SIGKILL');
  if (kind === 'interrupt') return void process.emit('SIGINT');
  return Object.assign(new Error(`injected into ${name}`), { code: kind === 'full' ? 'ENOSPC' : 'EACCES' });
}

for (const name of ['open', 'write', 'fsync', 'rename', 'chmod']) {
  const real = fs[name];
  fs[name] = (...args) => {
    // A nearly full disk takes part of a client's file, and reports no error.
    if (kind === 'short' && name === 'write' && args[1].includes('"wiki": {')) args[3] = 10;
    const error = fault(name, args[0]);
    return error ? process.nextTick(args.at(-1), error) : real(...args);
  };
}
for (const name of ['mkdirSync', 'writeFileSync', 'renameSync', 'unlinkSync', 'rmSync', 'rmdirSync']) {
  const real = fs[name];
  fs[name] = (...args) => {
    const isIdle = name === 'mkdirSync' && args[1]?.recursive && fs.existsSync(args[0]);
    const error = isIdle ? undefined : fault(name, args[0]);
    if (error) throw error;
    return real(...args);
  };
}
