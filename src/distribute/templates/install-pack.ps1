# The manifest goes to a lasting folder, since mcprig reads it again for each later check.
function Invoke-Next {
  $options = @($rest | Select-Object -Skip ([int]($rest -and $rest[0] -eq 'setup')))
  $local = if ($env:LOCALAPPDATA) { $env:LOCALAPPDATA } else { [IO.Path]::Combine($userHome, 'AppData', 'Local') }
  $data = if ([IO.Path]::IsPathRooted("$env:MCPRIG_DATA_DIR")) { $env:MCPRIG_DATA_DIR } else { [IO.Path]::Combine($local, 'mcprig', 'data') }
  $pack = [IO.Path]::Combine($data, 'packs', $packName)
  if ($preInstall) { Invoke-PreInstall }
  if ($global:LASTEXITCODE) { return }
  if ($rules) { $null = Save-PackFile 'rules.md' $rules }
  $file = Save-PackFile 'mcprig.json' $manifest
  # A server that the script puts beside mcprig must be found before the next login.
  $path = $env:PATH
  $env:PATH += [IO.Path]::PathSeparator + $dir
  try { & $exe setup $file @options } finally { $env:PATH = $path }
}

function Invoke-PreInstall {
  Say "Before the set-up, $packName runs this script:"
  Say ([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($preInstall)))
  if ($options -contains '--dry-run' -or $options -contains '--check') { return Say 'It was not run: this is a preview.' }
  if ($options -notcontains '--yes' -and $options -notcontains '-y') {
    if ([Console]::IsInputRedirected) { return Stop-Pack 'There is no terminal to ask in; --yes gives consent.' 2 }
    if ((Read-Host 'Run it? [y/N]') -notmatch '^y(es)?$') { return Stop-Pack 'The script was declined.' 1 }
  }
  # A process of its own, so that its `exit` ends only itself. 77u/ is the mark by which Windows PowerShell knows UTF-8.
  $file = Save-PackFile 'pre-install.ps1' "77u/$preInstall"
  $env:MCPRIG_PACK_DIR = $pack
  & (Join-Path $PSHOME $(if ($PSVersionTable.PSVersion.Major -lt 6) { 'powershell' } else { 'pwsh' })) `
    -NoProfile -ExecutionPolicy Bypass -File $file | ForEach-Object { Say $_ }
  $env:MCPRIG_PACK_DIR = $null
  if ($global:LASTEXITCODE) { Stop-Pack "The script failed with exit code $global:LASTEXITCODE." 1 }
}

function Save-PackFile($name, $base64) {
  $file = Join-Path ([IO.Directory]::CreateDirectory($pack).FullName) $name
  [IO.File]::WriteAllBytes($file, [Convert]::FromBase64String($base64))
  $file
}

function Stop-Pack($cause, $code) {
  Say "error: $cause`n  mcprig is installed, but $packName was not set up. Run this installer again."
  $global:LASTEXITCODE = $code
}
