# shellcheck shell=bash
# Prepares the machine for the project's scripts, which source this file.

# Columns: the group that needs it; how to tell that it is there (a command, a header, or a path
# with wildcards); its Debian package.
requirements='
build  c++                       g++
build  cmake                     cmake
build  ninja                     ninja-build
build  pkg-config                pkg-config
build  javac                     default-jdk-headless
build  perf                      linux-perf
build  addr2line                 binutils
test   jattach                   jattach
build  <fmt/format.h>            libfmt-dev
build  <CLI/CLI.hpp>             libcli11-dev
build  <libelf.h>                libelf-dev
build  <elfutils/libdw.h>        libdw-dev
build  <libiberty/demangle.h>    libiberty-dev
build  <capstone/capstone.h>     libcapstone-dev
build  /usr/include/Zydis        libzydis-dev
build  <zstd.h>                  libzstd-dev
build  <zlib.h>                  zlib1g-dev
build  <minizip/unzip.h>         libminizip-dev
build  <rapidjson/writer.h>      rapidjson-dev
build  /usr/include/utf8*        libutfcpp-dev
build  <protozero/version.hpp>   libprotozero-dev
build  <tsl/robin_map.h>         robin-map-dev
test   <catch2>                  catch2
test   /usr/lib*/python3*/*-packages/pytest  python3-pytest
test   /usr/lib*/python3*/*-packages/xdist  python3-pytest-xdist
test   /usr/lib/jvm/*/*/src.zip  openjdk-17-source
test   /usr/lib*/python3*/*-packages/markdown_it  python3-markdown-it
test   git                       git
test   file                      file
test   dpkg-shlibdeps            dpkg-dev
test   chromium                  chromium
test   firefox-esr               firefox-esr
test   tmux                      tmux
test   groff                     groff-base
test   node                      nodejs
test   npm                       npm
test   erlc                      erlang-base
fetch  patchelf                  patchelf
dist   <bzlib.h>                 libbz2-dev
dist   <lzma.h>                  liblzma-dev
ci     clang++                   clang
ci     /usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.asan-*.a  libclang-rt-dev
ci     llvm-symbolizer           llvm
ci     clang-format              clang-format
ci     clang-tidy                clang-tidy
ci     shellcheck                shellcheck
ci     /usr/lib*/python3*/*-packages/mypy  mypy
ci     /usr/lib*/python3*/*-packages/flake8  flake8
cross  aarch64-linux-gnu-g++     g++-aarch64-linux-gnu
ci     qemu-aarch64              qemu-user
guest  qemu-system-aarch64       qemu-system-arm
guest  cpio                      cpio
guest  /usr/sbin/mkfs.ext4       e2fsprogs
'

# Where cmake/fetch-tools puts what it fetches.
# shellcheck disable=SC2034 # for the scripts that source this
tools=${JITAGENT_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/jitagent/tools}

# CMake reads these when it first configures a build directory.
if command -v ccache >/dev/null; then
  export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache
fi

die() {
  printf '%s\n' "$@" >&2
  exit 1
}

is_present() {
  local path
  case $1 in
    \<*) [[ -e /usr/include/${1:1:-1} || -e /usr/local/include/${1:1:-1} ]] ;;
    /*)
      for path in $1; do [[ -e $path ]] && return; done
      return 1
      ;;
    *) command -v "$1" >/dev/null ;;
  esac
}

os_release() {
  sed -n "s/^$1=//p" /etc/os-release 2>/dev/null | tr -d '"'
}

# library_packages GROUP... lists the libraries of those groups, but for Zydis, which has no static one.
library_packages() {
  awk -v groups=" $* " 'index(groups, " " $1 " ") && $3 ~ /-dev$/ && !/zydis/ { print $3 }' \
    <<<"$requirements"
}

# install_packages GROUP... installs what those groups lack on Debian, and lists it elsewhere.
install_packages() {
  [[ -z ${JITAGENT_SKIP_SETUP:-} ]] || return 0
  local group probe package packages=() rows=() as_root=()
  while read -r group probe package; do
    if [[ -n $group && " $* " == *" $group "* ]] && ! is_present "$probe"; then
      # Debian 12 is the last with JDK 17.
      [[ $(os_release VERSION_ID) == 12 ]] || package=${package/openjdk-17/openjdk-21}
      packages+=("$package")
      rows+=("$(printf '  %-24s provides %s' "$package" "$probe")")
    fi
  done <<<"$requirements"
  ((${#packages[@]})) || return 0

  [[ $(os_release ID) == debian ]] ||
    die "Install your system's counterparts of these Debian packages, then run this again:" \
      "${rows[@]}" "To go on without them, set JITAGENT_SKIP_SETUP=1."
  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      die "Packages are missing, and so is sudo. Run this as root, then try again:" \
        "  apt-get update && apt-get install --no-install-recommends ${packages[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${packages[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update || echo "Some package lists could not be updated; trying with the others." >&2
  "${apt[@]}" install -y --no-install-recommends "${packages[@]}" >/dev/null
}

# The tools that check the exports, at the versions of their lock file.
install_node_modules() {
  local dir=tests/e2e/browser
  [[ -z ${JITAGENT_SKIP_SETUP:-} && $dir/package-lock.json -nt $dir/node_modules ]] || return 0
  npm ci --prefix "$dir" --ignore-scripts --no-audit --no-fund --loglevel=error
}

# Fails, with the cure, unless perf can sample a program of this user.
check_perf() {
  local complaint paranoid
  complaint=$(perf record -N --no-buildid -k 1 -e cpu-clock:u -o /dev/null -- true 2>&1) && return
  paranoid=$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null) || true
  if ((${paranoid:-0} > 2)); then
    printf '%s\n' "The kernel forbids perf: kernel.perf_event_paranoid is $paranoid. To allow it:" \
      "  sudo sysctl kernel.perf_event_paranoid=2" \
      "and to keep that after a reboot:" \
      "  echo kernel.perf_event_paranoid=2 | sudo tee /etc/sysctl.d/60-perf.conf"
  else
    printf '%s\n' "perf cannot record here. It said:" "$complaint"
  fi >&2
  echo "In a container, also start it with: --cap-add PERFMON (or --cap-add SYS_ADMIN)" >&2
  return 1
}

# build PRESET [TARGET...] builds in build/PRESET, which it configures the first time.
build() {
  local preset=$1
  shift
  [[ -f build/$preset/build.ninja ]] || cmake --preset "$preset" --log-level=WARNING >/dev/null
  cmake --build --preset "$preset" ${1:+--target "$@"}
}
