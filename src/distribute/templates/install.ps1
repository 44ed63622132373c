if ($true) { & { # PowerShell parses up to the last line before it runs anything, so a cut-off download does nothing.
# Installs or upgrades mcprig, without an administrator.
#   irm URL/install.ps1 | iex
#   & ([scriptblock]::Create((irm URL/install.ps1))) [--no-modify-path] [setup ARGS]
# MCPRIG_INSTALL_DIR: where mcprig goes. MCPRIG_BASE_URL: the address or folder that holds the release.
param($given, $asFile)
$ErrorActionPreference = 'Stop'
$baseUrl = ''
$published = ''
$build = 'mcprig-windows-x64.exe.gz'

function Say($text) { [Console]::Error.WriteLine($text) }

function Get-ReleaseFile($name, $stage) {
  $from = "$($baseUrl.TrimEnd('/', '\'))/$name"
  $to = Join-Path $stage $name
  try {
    if (-not $from.Contains('://')) { Copy-Item -LiteralPath $from $to; return $to }
    # Windows PowerShell may start without TLS 1.2, and its Invoke-WebRequest crawls while it draws progress.
    $protocols = [Net.ServicePointManager]::SecurityProtocol
    if ([int]$protocols) { [Net.ServicePointManager]::SecurityProtocol = $protocols -bor 'Tls12' }
    if ($PSVersionTable.PSVersion.Major -lt 6) { $ProgressPreference = 'SilentlyContinue' }
    [IO.File]::WriteAllBytes($to, (Invoke-WebRequest -UseBasicParsing $from).RawContentStream.ToArray())
    $to
  } catch { throw "Cannot download ${from}: $($_.Exception.Message) Check the address and the network." }
}

function Install-Build($stage, $exe) {
  $listed = Get-Content -LiteralPath (Get-ReleaseFile 'SHA256SUMS' $stage) | Where-Object { $_.EndsWith(" $build") }
  if (-not $listed) { throw "The SHA256SUMS at $baseUrl lists no $build. Ask its publisher for that build." }
  $wanted = "$listed".Split(' ')[0]
  Say "Downloading $($baseUrl.TrimEnd('/', '\'))/$build"
  $bytes = [IO.File]::ReadAllBytes((Get-ReleaseFile $build $stage))
  $found = [BitConverter]::ToString([Security.Cryptography.SHA256]::Create().ComputeHash($bytes)).Replace('-', '').ToLower()
  if ($found -ne $wanted) { throw "The checksum of $build is $found, not $wanted. Run this again; if it still fails, tell the publisher." }

  $staged = Join-Path $stage 'mcprig.exe'
  $output = [IO.File]::Create($staged)
  try { [IO.Compression.GZipStream]::new([IO.MemoryStream]::new($bytes), [IO.Compression.CompressionMode]::Decompress).CopyTo($output) }
  finally { $output.Dispose() }
  if ($env:OS -ne 'Windows_NT') { chmod 755 $staged }
  $version = try { & $staged --version } catch { $null }
  if (-not $version -or $LASTEXITCODE) { throw 'The build does not run here. Install mcprig with npm instead; it runs on Node 20 or later.' }

  if ((Test-Recent $version) -or (Test-Preview)) { return }
  # Windows lets a running program be renamed, but not replaced or deleted. A later run deletes what is left.
  $old = "$exe.old-$([Guid]::NewGuid().ToString('N'))"
  if ([IO.File]::Exists($exe)) { [IO.File]::Move($exe, $old) }
  try { [IO.File]::Move($staged, $exe) }
  catch { if ([IO.File]::Exists($old)) { [IO.File]::Move($old, $exe) }; throw }
  @{ Version = $version; Sum = $wanted; Old = $old }
}

function Complete-Install($made) {
  if ($made) {
    foreach ($file in [IO.Directory]::GetFiles($dir, 'mcprig.exe.old-*')) { try { [IO.File]::Delete($file) } catch {} }
    # For `mcprig self update`.
    if ($env:OS -eq 'Windows_NT' -and -not $present) { [IO.File]::WriteAllText((Join-Path ([IO.Directory]::CreateDirectory($state).FullName) 'installed-from'), "$baseUrl`n$($made.Sum)`n") }
    Say "Installed mcprig $($made.Version) as $exe"
  }
  if (-not (Test-Preview) -and [IO.File]::Exists($exe)) { Add-ToPath }
}

function Add-ToPath {
  if ($env:PATH.Split([IO.Path]::PathSeparator) -contains $dir) { return }
  if (-not $modifyPath -or $env:OS -ne 'Windows_NT') { Say "$dir is not on your PATH."; return }
  # Through the registry, since [Environment] would expand every %NAME% in the user's PATH for good.
  $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
  $path = $key.GetValue('Path', '', 'DoNotExpandEnvironmentNames')
  if ([Environment]::ExpandEnvironmentVariables($path).Split(';') -notcontains $dir) {
    $key.SetValue('Path', "$dir;$path".TrimEnd(';'), 'ExpandString')
    # Clearing an unset variable tells Explorer to read the environment again.
    [Environment]::SetEnvironmentVariable('MCPRIG_REFRESH', [NullString]::Value, 'User')
    Say "Added $dir to your PATH. Other terminals see it once they are opened again."
  }
  $env:PATH = "$dir;$env:PATH"
}

# begin: after the install
function Test-Preview { $false }
function Test-Recent { $false }
function Find-Present { }
function Confirm-Update { }
function Invoke-Next {
  Complete-Install $made
  if ($rest) { & $exe @rest } else { Say 'Next: mcprig --help' }
}
# end: after the install

# PowerShell reads `a,b` as a list; mcprig wants the text.
$given = @($given | ForEach-Object { $_ -join ',' })
$modifyPath = $given -notcontains '--no-modify-path'
$rest = @($given | Where-Object { $_ -ne '--no-modify-path' })
$userHome = if ($env:USERPROFILE) { $env:USERPROFILE } else { $HOME }
$dir = if ($env:MCPRIG_INSTALL_DIR) { $env:MCPRIG_INSTALL_DIR } else { [IO.Path]::Combine($userHome, '.local', 'bin') }
$dir = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($dir).TrimEnd('/', '\')
$exe = Join-Path $dir 'mcprig.exe'
$beside = if ((Test-Preview) -and -not [IO.Directory]::Exists($dir)) { $userHome } else { $dir }
$stage = Join-Path $beside ".mcprig-install.$([Guid]::NewGuid().ToString('N'))"
$local = if ($env:LOCALAPPDATA) { $env:LOCALAPPDATA } else { [IO.Path]::Combine($userHome, 'AppData', 'Local') }
$state = if ([IO.Path]::IsPathRooted("$env:MCPRIG_STATE_DIR")) { $env:MCPRIG_STATE_DIR } else { [IO.Path]::Combine($local, 'mcprig', 'state') }
$existing = $dir
while ($existing -and -not [IO.Directory]::Exists($existing)) { $existing = [IO.Path]::GetDirectoryName($existing) }
$made = $null
if ($env:MCPRIG_BASE_URL) { $baseUrl = $env:MCPRIG_BASE_URL }

$global:LASTEXITCODE = 0
try {
  if (-not $baseUrl) { throw 'This script was built without a download address. Set MCPRIG_BASE_URL.' }
  if (-not $baseUrl.Contains('://')) { $baseUrl = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($baseUrl) }
  $null = [IO.Directory]::CreateDirectory($stage)
  $present = Find-Present
  if (-not (Test-Recent $published)) {
    Confirm-Update
    $made = Install-Build $stage $exe
  }
} catch {
  Say "error: $($_.Exception.Message)`n  mcprig was not installed or changed."
  $global:LASTEXITCODE = 1
}

try {
  if (-not $global:LASTEXITCODE) { Invoke-Next }
} finally { Remove-Item -LiteralPath $stage -Recurse -Force -ErrorAction SilentlyContinue }
# Outside a file, `exit` would close the user's terminal.
if ($asFile) { exit $global:LASTEXITCODE }
if ($global:LASTEXITCODE) { throw "The mcprig installer ended with exit code $global:LASTEXITCODE." }
} $args ([bool]$MyInvocation.MyCommand.Path) }
