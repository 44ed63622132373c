#!/bin/sh
{ # The shell reads up to the last line before it runs anything, so a cut-off download does nothing.
set -eu
base_url=''
version=''

usage() {
  cat <<END
Installs or upgrades mcprig, without root.
  curl -fsSL URL/install.sh | sh -s -- [--no-modify-path] $arguments

  --no-modify-path     leave the shell's start-up files alone
  MCPRIG_INSTALL_DIR   where mcprig goes (default: ~/.local/bin)
  MCPRIG_BASE_URL      the address or folder that holds the release
END
}

main() {
  modify_path=yes after_dashes=''
  for arg; do
    shift
    case $after_dashes$arg in
      --no-modify-path) modify_path='' && continue ;;
      -h | --help) usage && return ;;
      --) after_dashes=yes ;;
    esac
    set -- "$@" "$arg"
  done
  check_arguments "$@"
  [ -d "${HOME:-}" ] || fail 'HOME is not set to a folder.' 'Set it, then run this again.'
  if [ -n "${SUDO_UID:-}" ] && [ "$(id -u)" = 0 ] && [ -n "$(find "$HOME/." -prune ! -user 0)" ]; then
    fail "Under sudo this would leave root-owned files in $HOME." 'Run it without sudo.'
  fi
  base_url=${MCPRIG_BASE_URL:-$base_url}
  [ -n "$base_url" ] || fail 'This script was built without a download address.' 'Set MCPRIG_BASE_URL.'
  case $base_url in *://* | /*) ;; *) base_url=$PWD/$base_url ;; esac
  dir=${MCPRIG_INSTALL_DIR:-$HOME/.local/bin}
  case $dir in /*) ;; \~/*) dir=$HOME/${dir#??} ;; *) dir=$PWD/$dir ;; esac
  dir=${dir%/}
  case ${XDG_STATE_HOME:-} in /*) state=$XDG_STATE_HOME/mcprig ;; *) state=$HOME/.local/state/mcprig ;; esac
  case ${MCPRIG_STATE_DIR:-} in /*) state=$MCPRIG_STATE_DIR ;; esac

  provide_mcprig
  go_on "$@"
}

pick_build() {
  instead='Install mcprig with npm instead; it runs on Node 20 or later.'
  case $(uname -m) in
    x86_64 | amd64) arch=x64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "There is no build for the processor $(uname -m)." "$instead" ;;
  esac
  case $(uname -s) in
    Linux)
      case $(ldd --version 2>&1 || :) in *musl*) fail 'There is no build for Linux with musl.' "$instead" ;; esac
      build=mcprig-linux-$arch.gz ;;
    Darwin)
      # Under Rosetta, uname calls an Apple processor x86_64.
      [ "$(PATH=$PATH:/usr/sbin sysctl -n hw.optional.arm64 2>/dev/null)" != 1 ] || arch=arm64
      build=mcprig-darwin-$arch.gz ;;
    MINGW* | MSYS* | CYGWIN*) fail 'This is Windows.' "In PowerShell, run: irm ${base_url%/}/install.ps1 | iex" ;;
    *) fail "There is no build for $(uname -s)." "$instead" ;;
  esac
}

# Staged next to the target: the temporary folder may be noexec, and a rename can replace a running binary.
fetch_build() {
  if has sha256sum; then hasher=sha256sum
  elif has shasum; then hasher='shasum -a 256'
  elif has openssl; then hasher='openssl dgst -r -sha256'
  else fail 'The download cannot be verified without sha256sum, shasum or openssl.' 'Install one of them.'
  fi
  [ ! -d "$dir/mcprig" ] || fail "$dir/mcprig is a folder." 'Move it away.'
  if is_preview && [ ! -d "$dir" ]; then make_stage "$HOME"; else make_stage "$dir"; fi

  fetch SHA256SUMS
  wanted=$(sed -n "s/ [ *]$build\$//p" "$stage/SHA256SUMS")
  [ -n "$wanted" ] || fail "The SHA256SUMS at $base_url lists no $build." 'Ask its publisher for that build.'
  listed=$wanted unpacker=gzip
  smaller=$(sed -n "s/ [ *]${build%.gz}.xz\$//p" "$stage/SHA256SUMS")
  if [ -n "$smaller" ] && has xz; then build=${build%.gz}.xz wanted=$smaller unpacker=xz; fi
  say "Downloading ${base_url%/}/$build"
  fetch "$build"
  found=$($hasher <"$stage/$build")
  [ "${found%% *}" = "$wanted" ] ||
    fail "The checksum of $build is ${found%% *}, not $wanted." 'Run this again; if it still fails, tell the publisher.'
  { "$unpacker" -dc <"$stage/$build" >"$stage/mcprig" && chmod 755 "$stage/mcprig"; } ||
    fail "Cannot unpack $build in $dir." "Check that $unpacker is installed and that 200 MB are free."
  case $build in
    *darwin-x64*) needs='Node does not support single executables on Intel Macs.' ;;
    *) needs="On Linux it needs glibc 2.28, and $dir must not be mounted noexec." ;;
  esac
  version=$("$stage/mcprig" --version </dev/null) || fail "The build does not run here. $needs" "$instead"
}

make_stage() {
  { mkdir -p "$1" && stage=$(mktemp -d "$1/.mcprig-install.XXXXXX"); } ||
    fail "Cannot write to $1." 'Set MCPRIG_INSTALL_DIR to a folder of yours.'
  trap 'rm -rf "$stage"' EXIT
  trap 'exit 130' HUP INT TERM
}

install_build() {
  mv -f "$stage/mcprig" "$dir/mcprig" || fail "Cannot replace $dir/mcprig." 'Check its owner.'
  rm -f "$stage/$build"
}

report_build() {
  keeps_source || note_source 2>/dev/null ||
    say 'Note: the address could not be stored, so "mcprig self update" will need MCPRIG_BASE_URL.'
  say "Installed mcprig $version as $dir/mcprig"
}

# For `mcprig self update`.
note_source() {
  (umask 077 && mkdir -p "$state" && printf '%s\n%s\n' "$base_url" "$listed" >"$state/installed-from")
}

fetch() {
  from=${base_url%/}/$1 progress=''
  if [ "$from" = "${from#*://}" ]; then
    cp -- "$from" "$stage/$1"
  elif has curl; then
    if [ -t 2 ] && [ "$1" = "$build" ]; then progress=--progress-bar; fi
    curl -fSL "${progress:--s}" --connect-timeout 30 --speed-time 60 -o "$stage/$1" "$from"
  elif has wget; then
    if [ -t 2 ] && [ "$1" = "$build" ] && wget --help 2>&1 | grep -q show-progress; then progress=--show-progress; fi
    wget -q ${progress:+"$progress"} -t 2 -O "$stage/$1" "$from"
  else
    fail 'Neither curl nor wget is installed.' 'Install one of them.'
  fi || fail "Cannot download $from." 'Check the address and the network, then run this again.'
}

put_on_path() {
  case :$PATH: in *:"$dir":* | *:"$dir"/:*)
    first=$(command -v mcprig || :)
    [ "${first%/*}" = "$dir" ] || [ "${first%/*}" = "$dir/" ] || say "Note: $first comes before the new mcprig on your PATH."
    return ;;
  esac
  case $dir in *:* | *[[:cntrl:]]*) say 'PATH cannot hold a folder of that name; run mcprig by its full path.' && return ;; esac
  word=$(printf '%s\n' "${dir#"$HOME"/}" | sed 's/[\\"$`]/\\&/g')
  [ "$dir" = "${dir#"$HOME"/}" ] || word=\$HOME/$word
  line="export PATH=\"$word:\$PATH\"" file=$HOME/.profile
  case ${SHELL:-}:$build in
    *zsh:*) file=${ZDOTDIR:-$HOME}/.zshrc ;;
    *bash:*linux*) file=$HOME/.bashrc ;;
    # macOS opens login shells, and bash then reads only the first of these that exists.
    *bash:*) for name in .bash_login .bash_profile; do [ ! -f "$HOME/$name" ] || file=$HOME/$name; done ;;
    *fish:*)
      file=${XDG_CONFIG_HOME:-$HOME/.config}/fish/conf.d/mcprig.fish
      line="set -gx PATH \"$(printf '%s\n' "$word" | sed 's/\\\([`]\)/\1/g')\" \$PATH" ;;
  esac
  mark=' # added by mcprig'
  if grep -qsxF "$line$mark" "$file"; then
    say "Open a new terminal, or run: $line"
  elif [ -n "$modify_path" ] && ! grep -qs "$mark\$" "$file" && append "$line$mark" 2>/dev/null; then
    say "Added it to PATH in $file. Open a new terminal, or run: $line"
  else
    say "$dir is not on your PATH, and $file was not changed. The line to put there: $line"
  fi
}

append() {
  mkdir -p "${file%/*}" && { [ -z "$(tail -c 1 "$file")" ] || echo >>"$file"; } && printf '%s\n' "$1" >>"$file"
}

# Standard input is this script, so prompts read the terminal. An argument `-` asks for standard input itself.
attended() {
  case " $* " in *' - '*) ;; *) if has_terminal; then "$@" </dev/tty; return; fi ;; esac
  "$@"
}

has_terminal() { { [ -t 1 ] || [ -t 2 ]; } && (: </dev/tty) 2>/dev/null; }
has() { command -v "$1" >/dev/null 2>&1; }
say() { printf '%s\n' "$*" >&2; }
fail() { say "error: $1" && say "  mcprig was not installed or changed. $2" && exit "${3:-1}"; }

# begin: after the install
arguments='[setup ARGS]'

check_arguments() {
  case ${1:-} in -*) fail "$1 is not an option of this script." 'Options for mcprig go after a command: setup --yes' 2 ;; esac
}

is_preview() { false; }
keeps_source() { false; }

provide_mcprig() {
  pick_build
  fetch_build
  install_build
  report_build
  put_on_path
}

go_on() {
  rm -rf "$stage"
  if [ $# = 0 ]; then say 'Next: mcprig --help'; else attended "$dir/mcprig" "$@"; fi
}
# end: after the install

main "$@"; }
