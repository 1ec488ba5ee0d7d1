# shellcheck shell=bash
# Unpacks packages of any Debian suite and architecture into a folder. It installs nothing, needs no
# root, and asks only the mirror that this machine's apt is configured with. Source setup.sh first.

# use_suites STATE_DIR ARCHITECTURE SUITE[,SUITE...] makes `private_apt` see those suites alone, on a
# system with nothing installed. Of two suites the first is preferred.
use_suites() {
  local state=$1/$3-$2 mirror suite
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
    awk -v suite="$(os_release VERSION_CODENAME)" '$2 == suite && !found++ { print $1 }')
  [[ -n $mirror ]] || die "apt's sources name no mirror for this system's own Debian release."
  mkdir -p "$state"/{lists/partial,archives/partial,empty}
  : >"$state/status"
  for suite in ${3//,/ }; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >"$state/sources.list"
  apt_state=$state
  apt_options=(
    -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o Dir::Cache::pkgcache=pkgcache.bin -o Dir::Cache::archives=archives
    -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/empty"
    -o "Dir::Etc::Preferences=$state/status" -o "Dir::Etc::PreferencesParts=$state/empty"
    -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Default-Release=${3%%,*}"
    -o "APT::Sandbox::User=$(id -un)" -o APT::Install-Recommends=false
    -o Acquire::Languages=none -o Acquire::Retries=3
  )
  private_apt apt-get -qq update --error-on=any
}

# private_apt apt-get|apt-cache ARGUMENT...
private_apt() {
  "$1" "${apt_options[@]}" "${@:2}"
}

# unpack_packages TREE [--alone] PACKAGE... unpacks them with what they depend on, or alone.
# TREE/.packages/NAME has a package's source and version in its first line, and then its files.
unpack_packages() {
  local tree=$1 deb archives=$apt_state/archives
  shift
  rm -f "$archives"/*.deb
  if [[ $1 == --alone ]]; then
    (cd "$archives" && private_apt apt-get -qq download "${@:2}")
  else
    private_apt apt-get -qq install --yes --download-only "$@"
  fi
  mkdir -p "$tree"/{.packages,usr/{bin,lib,lib64,sbin}}
  ln -sf usr/{bin,lib,lib64,sbin} "$tree"
  for deb in "$archives"/*.deb; do
    {
      # shellcheck disable=SC2016 # dpkg-deb expands it
      dpkg-deb --show --showformat '${source:Package} ${source:Version}\n' "$deb"
      dpkg-deb --fsys-tarfile "$deb" |
        tar -xv -C "$tree" --keep-directory-symlink --no-same-owner --exclude={jmods,man,locale/*/LC_MESSAGES}
    } >"$tree/.packages/$(dpkg-deb --field "$deb" Package)"
    rm "$deb"
  done
  keep_links_inside "$tree"
}

# Makes absolute symbolic links relative, so that they do not lead to this machine's files.
keep_links_inside() {
  local link target
  while IFS= read -r -d '' link && IFS= read -r -d '' target; do
    ln -sfn "$(realpath -ms --relative-to="${link%/*}" "$1$target")" "$link"
  done < <(find "$1" -type l -lname '/*' -printf '%p\0%l\0')
}

# use_own_libc TREE PROGRAM... makes programs of this machine's architecture run on the tree's loader
# and libraries. Unlike LD_LIBRARY_PATH, that does not reach the programs that they start.
use_own_libc() {
  local tree=$1 program loader search
  for program in "${@:2}"; do
    loader=$(patchelf --print-interpreter "$program")
    search=$(patchelf --print-rpath "$program")
    patchelf --set-interpreter "$tree$loader" "$program"
    patchelf --force-rpath --set-rpath "${search:+$search:}$tree/usr/lib/$(uname -m)-linux-gnu" "$program"
  done
}
