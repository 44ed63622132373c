# shellcheck shell=sh disable=SC2034,SC2154 # A part of install.sh, with which it shares its variables.
arguments='[--yes] [OPTIONS OF mcprig setup]'

check_arguments() {
  consent='' preview=''
  for arg; do
    case $arg in -y | --yes) consent=yes ;; --dry-run | --check) preview=yes ;; esac
  done
  if [ -n "$has_script" ] && [ -z "$consent$preview" ] && ! has_terminal; then
    fail 'This installer runs a script, and there is no terminal to confirm it in.' 'Run it with: sh -s -- --yes' 2
  fi
}

is_preview() { [ -n "$preview" ]; }

keeps_source() { [ -n "$present" ]; }

# An installed mcprig is kept, unless it is older than this pack's and the user agrees to replace it.
provide_mcprig() {
  present=$dir/mcprig
  [ -e "$present" ] || [ -n "${MCPRIG_INSTALL_DIR:-}" ] || present=$(command -v mcprig || :)
  [ -f "$present" ] || present=''
  installed=$([ -z "$present" ] || "$present" --version 2>/dev/null </dev/null || :)
  program=$present
  if is_recent; then make_stage "$HOME" && return; fi
  if [ -n "$present" ] && [ -z "$consent$preview" ]; then
    question="This installer needs mcprig ${version:-of its own}, and $present is ${installed:-not working}."
    has_terminal || fail "$question" 'To update it, run this with: sh -s -- --yes' 2
    printf '%s Install that as %s? [y/N] ' "$question" "$dir/mcprig" >&2
    read -r answer </dev/tty || answer=''
    case $answer in [yY]*) ;; *) fail 'You declined.' 'To update mcprig from where you installed it, run: mcprig self update' ;; esac
  fi
  pick_build
  existing=$dir
  while [ -n "$existing" ] && [ ! -d "$existing" ]; do existing=${existing%/*}; done
  fetch_build
  # Only now is the version known for certain.
  if is_recent; then return; fi
  program=$stage/mcprig
  if is_preview; then return; fi
  # Client entries record mcprig's path, so it must run from its final location.
  [ ! -e "$dir/mcprig" ] || mv -f "$dir/mcprig" "$stage/earlier" || fail "Cannot replace $dir/mcprig." 'Check its owner.'
  recorded=$(recorded_runs) user_path=$PATH
  trap 'settle $?' EXIT
  install_build
  program=$dir/mcprig
}

recorded_runs() { [ ! -f "$state/receipts.json" ] || $hasher <"$state/receipts.json"; }

# If the user declined, or the run failed before it stored anything, the machine is left as it was.
settle() {
  if [ "$1" = 0 ] || [ "$(recorded_runs)" != "$recorded" ]; then
    rm -rf "$stage"
    PATH=$user_path
    report_build
    put_on_path
    return
  fi
  if [ -e "$stage/earlier" ]; then mv -f "$stage/earlier" "$dir/mcprig"; else rm -f "$dir/mcprig"; fi
  rm -rf "$stage"
  while [ "$dir" != "$existing" ] && rmdir "$dir" 2>/dev/null; do dir=${dir%/*}; done
}

# Whether the installed mcprig has this pack's version or a later one.
is_recent() {
  [ -n "$installed" ] && [ -n "$version" ] || return 1
  have=${installed%%[!0-9.]*}. offered=${version%%[!0-9.]*}.
while [ -n "${have%%.*}" ] && [ -n "${offered%%.*}" ]; do
    [ "${have%%.*}" -le "${offered%%.*}" ] || return 0
    [ "${have%%.*}" -ge "${offered%%.*}" ] || return 1
    have=${have#*.} offered=${offered#*.}
  done
}

# mcprig shows the pack, asks, and only then stores it and runs its scripts.
go_on() {
  [ "${1:-}" != setup ] || shift
  printf '%s' "$pack" >"$stage/mcprig.pack.json" || fail "Cannot write to $stage." 'Free some space.'
  # A server that a script puts beside mcprig must be found before the next login.
  export PATH="$PATH:$dir" MCPRIG_INSTALL_DIR="$dir" MCPRIG_BASE_URL="$base_url"
  attended "$program" setup "$stage/mcprig.pack.json" "$@"
}
