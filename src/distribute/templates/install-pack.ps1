function Test-Preview { $rest -contains '--dry-run' -or $rest -contains '--check' }

# Whether the mcprig that is there has a higher version than this pack's.
function Test-Newer($offered) {
  if (-not [IO.File]::Exists($exe)) { return $false }
  $code = $global:LASTEXITCODE
  try { [version]("$(& $exe --version)" -replace '[^\d.].*') -gt [version]("$offered" -replace '[^\d.].*') }
  catch { $false }
  finally { $global:LASTEXITCODE = $code }
}

# mcprig shows the pack, asks, and only then stores it and runs its scripts.
function Invoke-Next {
  $options = @($rest | Select-Object -Skip ([int]($rest -and $rest[0] -eq 'setup')))
  $file = Join-Path $stage 'mcprig.pack.json'
  [IO.File]::WriteAllBytes($file, [Convert]::FromBase64String($pack))
  $staged = Join-Path $stage 'mcprig.exe'
  $program = if ((Test-Preview) -and -not (Test-Newer (& $staged --version))) { $staged } else { $exe }
  $saved = $env:PATH, $env:MCPRIG_INSTALL_DIR, $env:MCPRIG_BASE_URL
  # A server that a script puts beside mcprig must be found before the next login.
  $env:PATH, $env:MCPRIG_INSTALL_DIR, $env:MCPRIG_BASE_URL = "$env:PATH$([IO.Path]::PathSeparator)$dir", $dir, $baseUrl
  try { & $program setup $file @options } finally { $env:PATH, $env:MCPRIG_INSTALL_DIR, $env:MCPRIG_BASE_URL = $saved }
}
