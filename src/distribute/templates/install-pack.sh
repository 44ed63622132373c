# shellcheck shell=sh disable=SC2034,SC2154 # A part of install.sh, with which it shares its variables.
arguments='[--yes] [OPTIONS OF mcprig setup]'

check_arguments() {
  consent='' preview=''
  for arg; do
    case $arg in -y | --yes) consent=yes ;; --dry-run | --check) preview=yes ;; esac
  done
  if [ -n "$pre_install" ] && [ -z "$consent$preview" ] && ! has_terminal; then
    fail 'This installer runs a script of its own, and there is no terminal to ask in.' 'Run it with: sh -s -- --yes' 2
  fi
}

# The manifest goes to a lasting folder, since mcprig reads it again for each later check.
go_on() {
  [ "${1:-}" != setup ] || shift
  case ${XDG_DATA_HOME:-} in /*) pack=$XDG_DATA_HOME/mcprig ;; *) pack=$HOME/.local/share/mcprig ;; esac
  case ${MCPRIG_DATA_DIR:-} in /*) pack=$MCPRIG_DATA_DIR ;; esac
  pack=$pack/packs/$pack_name
  # A server that the script puts beside mcprig must be found before the next login.
  PATH=$PATH:$dir
  [ -z "$pre_install" ] || run_pre_install
  [ -z "$rules" ] || keep rules.md "$rules"
  keep mcprig.json "$manifest"
  attended "$dir/mcprig" setup "$pack/mcprig.json" "$@"
}

run_pre_install() {
  say "Before the set-up, $pack_name runs this script:" && say "$pre_install"
  [ -z "$preview" ] || { say 'It was not run: this is a preview.' && return; }
  if [ -z "$consent" ]; then
    printf 'Run it? [y/N] ' >/dev/tty
    read -r answer </dev/tty || answer=''
    case $answer in [yY] | [yY]es) ;; *) stop 'The script was declined.' ;; esac
  fi
  keep pre-install "$pre_install"
  chmod 700 "$pack/pre-install"
  # Standard output belongs to mcprig, whose --json prints exactly one document.
  (export MCPRIG_PACK_DIR="$pack" && attended "$pack/pre-install") >&2 || stop "The script failed with exit code $?."
}

keep() {
  (umask 077 && mkdir -p "$pack" && printf '%s' "$2" >"$pack/$1.$$" && mv -f "$pack/$1.$$" "$pack/$1") ||
    stop "Cannot write $pack/$1."
}

stop() { say "error: $1" && say "  mcprig is installed, but $pack_name was not set up. Run this installer again." && exit 1; }
