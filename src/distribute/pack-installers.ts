import { quotePosix } from '../formats/shell.ts';
import type { Pack } from '../store/pack-record.ts';
import { packText, scriptSteps } from './pack-file.ts';
import type { Installers } from './pack-layout.ts';
import powerShellInstaller from './templates/install.ps1' with { type: 'text' };
import shellInstaller from './templates/install.sh' with { type: 'text' };
import powerShellPart from './templates/install-pack.ps1' with { type: 'text' };
import shellPart from './templates/install-pack.sh' with { type: 'text' };

const afterInstall = /^# begin: after the install\n.*^# end: after the install\n/ms;

/** The release's installers, extended to embed the pack and set it up after installing mcprig. */
export function packInstallers(pack: Pack): Installers {
  const hasScript = scriptSteps.some((step) => pack.files[step]) ? 'yes' : "''";
  const shell = `has_script=${hasScript}\npack=${quotePosix(packText(pack))}\n`;
  // Base64, because Windows PowerShell reads a download or a file in a legacy encoding.
  const powerShell = `$pack = '${Buffer.from(packText(pack)).toString('base64')}'\n`;
  return {
    'install.sh': shellInstaller.replace(afterInstall, () => `${shellPart}\n${shell}`),
    'install.ps1': powerShellInstaller.replace(afterInstall, () => `${powerShellPart}\n${powerShell}`),
  };
}
