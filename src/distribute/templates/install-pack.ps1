function Test-Preview { $rest -contains '--dry-run' -or $rest -contains '--check' }

# An installed mcprig keeps its update source. It is replaced only if it is older than the pack's and the user agrees.
function Find-Present {
  if ([IO.File]::Exists($exe)) { return $exe }
  if (-not $env:MCPRIG_INSTALL_DIR) { (Get-Command mcprig -CommandType Application -ErrorAction SilentlyContinue | Select-Object -First 1).Source }
}

# Whether the installed mcprig has this version or a later one.
function Test-Recent($offered) {
  if (-not $present -or -not $offered) { return $false }
  $code = $global:LASTEXITCODE
  try { [version]("$(& $present --version)" -replace '[^\d.].*') -ge [version]("$offered" -replace '[^\d.].*') }
  catch { $false }
  finally { $global:LASTEXITCODE = $code }
}

function Confirm-Update {
  if (-not $present -or (Test-Preview) -or $rest -contains '--yes' -or $rest -contains '-y') { return }
  $question = "This installer needs a newer mcprig than $present."
  if ([Console]::IsInputRedirected) { throw "$question To update it, run this with --yes." }
  if ((Read-Host "$question Install it as ${exe}? [y/N]") -notmatch '^y') { throw 'You declined. To update mcprig from where you installed it, run: mcprig self update' }
}

# mcprig shows the pack, asks, and only then stores it and runs its scripts.
function Invoke-Next {
  $options = @($rest | Select-Object -Skip ([int]($rest -and $rest[0] -eq 'setup')))
  $file = Join-Path $stage 'mcprig.pack.json'
  [IO.File]::WriteAllBytes($file, [Convert]::FromBase64String($pack))
  $staged = Join-Path $stage 'mcprig.exe'
  $program = if ([IO.File]::Exists($staged) -and -not (Test-Recent (& $staged --version))) { $staged } elseif ([IO.File]::Exists($exe)) { $exe } else { $present }
  $saved = $env:PATH, $env:MCPRIG_INSTALL_DIR, $env:MCPRIG_BASE_URL
  # A server that a script puts beside mcprig must be found before the next login.
  $env:PATH, $env:MCPRIG_INSTALL_DIR, $env:MCPRIG_BASE_URL = "$env:PATH$([IO.Path]::PathSeparator)$dir", $dir, $baseUrl
  $recorded, $code = (Get-RecordedRuns), 1
  try { & $program setup $file @options; $code = $global:LASTEXITCODE }
  finally {
    $env:PATH, $env:MCPRIG_INSTALL_DIR, $env:MCPRIG_BASE_URL = $saved
    if (-not $code -or (Get-RecordedRuns) -ne $recorded) { Complete-Install $made } elseif ($made) { Undo-Install }
  }
}

function Get-RecordedRuns { [IO.File]::GetLastWriteTimeUtc([IO.Path]::Combine($state, 'receipts.json')) }

# If the user declined, or the run failed before it stored anything, the machine is left as it was.
function Undo-Install {
  [IO.File]::Delete($exe)
  if ([IO.File]::Exists($made.Old)) { [IO.File]::Move($made.Old, $exe) }
  [IO.Directory]::Delete($stage, $true)
  try { for ($folder = $dir; $folder -ne $existing; $folder = [IO.Path]::GetDirectoryName($folder)) { [IO.Directory]::Delete($folder) } } catch {}
}
