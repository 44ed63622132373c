import { quotePosix } from '../formats/shell.ts';
import type { Cargo } from './pack-cargo.ts';
import type { Installers } from './pack-layout.ts';
import powerShellInstaller from './templates/install.ps1' with { type: 'text' };
import shellInstaller from './templates/install.sh' with { type: 'text' };
import powerShellPart from './templates/install-pack.ps1' with { type: 'text' };
import shellPart from './templates/install-pack.sh' with { type: 'text' };

const afterInstall = /^# begin: after the install\n.*^# end: after the install\n/ms;

/** The release's installers, changed to go on with the set-up that they carry. */
export function packInstallers({ name, manifest, rules, preInstall }: Cargo): Installers {
  const shell = Object.entries({ pack_name: name, manifest, rules, pre_install: preInstall.shell })
    .map(([variable, text]) => `${variable}=${quotePosix(text)}\n`)
    .join('');
  // Base64, because Windows PowerShell reads a download or a file in a legacy encoding.
  const powerShell = Object.entries({ manifest, rules, preInstall: preInstall.powerShell })
    .map(([variable, text]) => `$${variable} = '${Buffer.from(text).toString('base64')}'\n`)
    .join('');
  return {
    'install.sh': shellInstaller.replace(afterInstall, () => `${shellPart}\n${shell}`),
    'install.ps1': powerShellInstaller.replace(
      afterInstall,
      () => `${powerShellPart}\n$packName = '${name}'\n${powerShell}`,
    ),
  };
}
