import path from 'node:path';
import { networkPath } from '../bridge/network.ts';
import { referencesIn } from '../clients/references.ts';
import type { ServerSpec } from '../clients/spec.ts';
import { listLaunchTexts } from '../clients/spec.ts';
import { quotePosix } from '../formats/shell.ts';
import { type Diagnostic, toDiagnostic } from '../host/diagnostic.ts';
import { attempt } from '../host/failure.ts';
import { tilde, variable } from '../host/host.ts';
import { isGivenFor, loginOfEntry } from '../launch/as-client.ts';
import { wrongDestination } from '../launch/deliver.ts';
import { remoteDestination } from '../launch/destination.ts';
import type { Delivery } from '../launch/remote.ts';
import { readSecretFile, secretPath } from '../secrets/file.ts';
import { hasEnded } from '../secrets/login.ts';
import type { Context } from './context.ts';
import { readStoredSecrets } from './fingerprint.ts';
import { fault, launcherFault } from './launcher-faults.ts';
import type { Entry } from './scan.ts';
/** What keeps mcprig from delivering a remote server's key or login. */
export function bridgeFaults(
  context: Context,
  entry: Entry,
  { self, secrets, env, remote, via }: Delivery,
): Diagnostic[] {
  const { host } = context;
  const { client, scope, project, name } = entry;
  if (via === 'native') return [];
  const [program = '', ...rest] = self;
  const script = rest.find((word) => path.isAbsolute(word) && !context.exists(word));
  const dead = script
    ? fault('error', 'missing-script', `its script ${tilde(host, script)} does not exist.`, 'Run: mcprig setup --all')
    : launcherFault(context, program, { client, scope, folder: project ?? host.home });
  const faults = dead ? [dead] : [];

  const stored = Object.keys(readStoredSecrets(context, entry).values);
  const lacking = listLaunchTexts(remote)
    .flatMap(referencesIn)
    .filter((each) => !stored.includes(each.name) && !variable(host, each.name));
  const files = secrets.map((id) => attempt(() => secretPath(host, id, project, env)) ?? id);
  const gone = files.find((file) => !context.exists(file));
  if (gone && lacking[0])
    faults.push(
      fault(
        'error',
        'missing-secret',
        `its secret file ${tilde(host, gone)} is missing.`,
        `Run: mcprig secret set ${quotePosix(name)} ${lacking[0].name}`,
      ),
    );
  try {
    for (const stored of files.map((file) => readSecretFile(host, file)))
      if (stored && !isGivenFor(stored, entry.spec as ServerSpec))
        throw wrongDestination(stored, remoteDestination(remote.url));
    if (via !== 'bridge') return faults;
    readSecretFile(host, networkPath(host, remote));
    const login = loginOfEntry(host, entry.spec)?.stored;
    if (login && hasEnded(login))
      faults.push(fault('error', 'login-expired', 'its login has expired.', `Run: mcprig login ${quotePosix(name)}`));
  } catch (error) {
    faults.push(toDiagnostic(error));
  }
  return faults;
}
