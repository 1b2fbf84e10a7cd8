#!/bin/sh
# Run by hand, installs hpafix to $PREFIX/bin (default ~/.local/bin).
# Run by Helm, with the argument "install" or "update", sets up the plugin.
set -eu

source=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd -P)
event=${1:-}
version=$(sed -n 's/^version: //p' "$source/plugin.yaml")
retry=${event:+"Helm needs 'helm plugin uninstall hpafix' before another install."}

fail() {
  printf 'hpafix: %s\n' "$*" >&2
  exit 1
}

# After a git update, bin/hpafix is left over from the build before.
binary_came_with_package() {
  "$source/bin/hpafix" version >/dev/null 2>&1 || return 1
  [ "$event" != update ] || git -C "$source" ls-files --error-unmatch bin/hpafix >/dev/null 2>&1
}

# go_can_build: Go itself compares its version with go.mod, and switches to a newer toolchain if GOTOOLCHAIN lets it.
# If it cannot build, $go_problem and $go_needed say why.
go_can_build() {
  go_needed="building needs Go $(sed -n 's/^go //p' "$source/go.mod") or later on PATH"
  go_problem='Go is not installed'
  command -v go >/dev/null 2>&1 || return 1
  go_problem='The installed Go cannot build hpafix'
  (cd "$source" && GOWORK=off go list -m >/dev/null)
}

# download FILE: takes the program from the release of the repository that this is a clone of.
download() {
  # The address of a clone over SSH becomes that of its web page.
  address=$(printf '%s\n' "$origin" |
    sed -E 's#^ssh://([^@/]*@)?([^:/]*)(:[0-9]+)?#https://\2#; s#^[^/@]*@([^:/]*):#https://\1/#; s#(\.git)?/*$##')
  platform=$(uname -sm | tr '[:upper:] ' '[:lower:]-' | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  archive=hpafix-$version-$platform.tgz
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  echo "$go_problem, so downloading $archive..."
  for file in "$archive" checksums.txt; do
    curl -fsSL -o "$folder/$file" "$address/releases/download/v$version/$file" ||
      fail "cannot download $file of release v$version with curl, and $go_needed. $retry"
  done
  sum=$(cd "$folder" && { sha256sum "$archive" 2>/dev/null || shasum -a 256 "$archive"; })
  grep -qxF "$sum" "$folder/checksums.txt" || fail "$archive does not match its checksum, so it is not installed. $retry"
  tar -xzOf "$folder/$archive" hpafix/bin/hpafix >"$1"
}

# put_program DIR: renames the program into place, so that a failure leaves the old one.
put_program() {
  mkdir -p "$1"
  new=$(CDPATH='' cd -- "$1" && pwd -P)/.hpafix.new
  if binary_came_with_package; then
    cp "$source/bin/hpafix" "$new"
  elif [ ! -f "$source/go.mod" ]; then
    fail "this package has no program that runs on $(uname -sm). Install the package for this platform, or install from source with Go."
  elif go_can_build; then
    echo 'Building hpafix with Go...'
    (cd "$source" && CGO_ENABLED=0 GOWORK=off go build -trimpath -buildvcs=false -ldflags='-s -w' -o "$new" .)
  elif origin=$(git -C "$source" remote get-url origin 2>/dev/null); then
    download "$new"
  else
    fail "$go_needed. Install that, or use a release package, which holds the program. $retry"
  fi
  chmod 755 "$new"
  mv -f "$new" "$1/hpafix"
}

print_path_line() {
  # shellcheck disable=SC2016 # $PATH is for the user's shell to expand.
  printf '\n  export PATH="%s:$PATH"\n\n' "$(printf '%s' "$1" | sed 's/[\\"$`]/\\&/g')"
}

# Helm 3 gives hooks all its variables and Helm 4 none, though a user may have
# exported them. The helm on PATH may be another one than the caller.
called_by_helm3() {
  [ -n "${HELM_BIN:-}" ] && [ -n "${HELM_REPOSITORY_CACHE:-}" ] || return 1
  case $("$HELM_BIN" version --short 2>/dev/null) in
    v4*) return 1 ;;
  esac
}

# Helm installs a folder as a link to it, and the user's checkout is not ours to change.
replace_link_with_folder() {
  [ -L "$1" ] || return 0
  rm "$1"
  mkdir "$1"
  cp "$source/plugin.yaml" "$source/install.sh" "$1"
}

# Helm refuses to update a modified clone. This filter, in Helm's own clone
# alone, makes git see the committed manifest in place of the rewritten one.
hide_manifest_from_git() {
  [ -d "$1/.git" ] || return 0
  mkdir -p "$1/.git/info"
  echo '/plugin.yaml filter=hpafix' >"$1/.git/info/attributes"
  git -C "$1" config filter.hpafix.clean 'cat >/dev/null; git show HEAD:plugin.yaml'
  git -C "$1" add plugin.yaml
}

# write_completion DIR PROGRAM: Helm asks this file for what may follow `helm hpafix`.
write_completion() {
  # shellcheck disable=SC2016 # the variables are for that file to expand.
  printf '#!/bin/sh\nexec "$HELM_PLUGIN_DIR/%s" __complete "$@" 2>/dev/null\n' "$2" >"$1/plugin.complete"
  chmod 755 "$1/plugin.complete"
}

# Helm 4 takes a post-renderer only in its own format, and a plugin has one
# type: `helm hpafix` is a second plugin beside it.
write_helm4_manifests() {
  cat >"$1/plugin.yaml" <<MANIFEST
# Written by install.sh.
apiVersion: v1
type: postrenderer/v1
name: hpafix
version: $version
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: \${HELM_PLUGIN_DIR}/bin/hpafix
  platformHooks:
    update:
      - command: sh
        args: [-c, 'sh "\$HELM_PLUGIN_DIR/install.sh" update']
    # Inline, because it runs after this folder is gone.
    delete:
      - command: sh
        args: [-c, 'rm -rf "\$(dirname "\$HELM_PLUGIN_DIR")/hpafix-cli"']
MANIFEST
  cli=$(dirname "$1")/hpafix-cli
  mkdir -p "$cli"
  ln -sf "../$(basename "$1")/bin/hpafix" "$cli/hpafix"
  cat >"$cli/plugin.yaml" <<MANIFEST
# Written by the hpafix plugin, and removed with it.
apiVersion: v1
type: cli/v1
name: hpafix-cli
version: $version
runtime: subprocess
config:
  usage: hpafix
  shortHelp: make a chart's autoscalers work
runtimeConfig:
  platformCommand:
    - command: \${HELM_PLUGIN_DIR}/hpafix
MANIFEST
  write_completion "$cli" hpafix
  hide_manifest_from_git "$1"
}

# A manifest in Helm 4's format stops Helm 3 from loading any plugin in the folder.
warn_of_helm3() {
  plugins=$(dirname "$1")
  affected=
  for manifest in "$plugins"/*/plugin.yaml; do
    if [ -f "$manifest" ] && [ -z "$(sed -n '/^apiVersion:/p' "$manifest")" ]; then
      affected="$affected $(basename "$(dirname "$manifest")")"
    fi
  done
  for program in helm helm3; do
    case $("$program" version --short 2>/dev/null) in
      v3*) affected="${affected:- any that you install}" ;;
    esac
  done
  [ -z "$affected" ] || printf '%s\n' \
    "hpafix: warning: from now on Helm 3 cannot load the plugins in $plugins:$affected." \
    "If you also use Helm 3, give it a folder of its own with HELM_PLUGINS." >&2
}

install_plugin() {
  replace_link_with_folder "$1"
  if called_by_helm3; then
    put_program "$1/bin"
    write_completion "$1" bin/hpafix
    echo 'For --post-renderer hpafix, Helm 3 needs it on PATH. Add this line to your shell profile:'
    print_path_line "$1/bin"
  else
    write_helm4_manifests "$1"
    warn_of_helm3 "$1"
    put_program "$1/bin"
  fi
  echo 'Use it with: helm hpafix upgrade --install RELEASE CHART'
}

install_program() {
  put_program "$1"
  ln -sf hpafix "$1/kubectl-hpafix"
  # kubectl asks a program of this name for what may follow `kubectl hpafix`.
  printf '#!/bin/sh\nexec kubectl-hpafix __complete "$@" 2>/dev/null\n' >"$1/kubectl_complete-hpafix"
  chmod 755 "$1/kubectl_complete-hpafix"
  printf 'Installed %s, which also runs as kubectl hpafix\n' "$1/hpafix"
  case :$PATH: in
    *:"$1":*) ;;
    *)
      echo 'That folder is not on PATH. Add this line to your shell profile:'
      print_path_line "$1"
      ;;
  esac
}

case $event in
  install | update) install_plugin "${HELM_PLUGIN_DIR:?is not set: only Helm passes this argument}" ;;
  '') install_program "${PREFIX:-$HOME/.local}/bin" ;;
  *) fail 'usage: [PREFIX=DIR] ./install.sh' ;;
esac
