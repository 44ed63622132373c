# shellcheck shell=sh disable=SC2034,SC2154 # A part of install.sh, with which it shares its variables.
arguments='[--yes] [OPTIONS OF mcprig setup]'

check_arguments() {
  consent='' preview=''
  for arg; do
    case $arg in -y | --yes) consent=yes ;; --dry-run | --check) preview=yes ;; esac
  done
  if [ -n "$has_script" ] && [ -z "$consent$preview" ] && ! has_terminal; then
    fail 'This installer runs a script of its own, and there is no terminal to ask in.' 'Run it with: sh -s -- --yes' 2
  fi
}

is_preview() { [ -n "$preview" ]; }

# Whether the mcprig that is there has a higher version than this pack's.
keeps_installed() {
  have=$("$dir/mcprig" --version 2>/dev/null </dev/null) || return 1
  have=${have%%[!0-9.]*}. offered=${version%%[!0-9.]*}.
  while [ -n "${have%%.*}" ] && [ -n "${offered%%.*}" ]; do
    [ "${have%%.*}" -le "${offered%%.*}" ] || return 0
    [ "${have%%.*}" -ge "${offered%%.*}" ] || return 1
    have=${have#*.} offered=${offered#*.}
  done
  return 1
}

# mcprig shows the pack, asks, and only then stores it and runs its scripts.
go_on() {
  [ "${1:-}" != setup ] || shift
  program=$dir/mcprig
  if is_preview && ! keeps_installed; then program=$stage/mcprig; fi
  printf '%s' "$pack" >"$stage/mcprig.pack.json" || fail "Cannot write to $stage." 'Free some space.'
  # A server that a script puts beside mcprig must be found before the next login.
  export PATH="$PATH:$dir" MCPRIG_INSTALL_DIR="$dir" MCPRIG_BASE_URL="$base_url"
  attended "$program" setup "$stage/mcprig.pack.json" "$@"
}
