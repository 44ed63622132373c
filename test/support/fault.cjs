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

const { fsync } = fs;
fs.fsync = (descriptor, done) => {
  const error = fault('fsync', descriptor);
  return error ? process.nextTick(done, error) : fsync(descriptor, done);
};

const isIdle = {
  mkdirSync: (folder, options) => options?.recursive && fs.existsSync(folder),
  openSync: (_, flags) => flags !== 'w',
  writeSync: (descriptor) => descriptor <= 2,
};
for (const verb of ['open', 'write', 'chmod', 'mkdir', 'writeFile', 'rename', 'unlink', 'rm', 'rmdir']) {
  const name = `${verb}Sync`;
  const real = fs[name];
  fs[name] = (...args) => {
    const error = isIdle[name]?.(...args) ? undefined : fault(name, args[0]);
    if (error) throw error;
    // A nearly full disk takes part of the bytes, and reports no error.
    if (kind === 'short' && name === 'writeSync' && args[0] > 2) args[3] >>= 1;
    return real(...args);
  };
}
