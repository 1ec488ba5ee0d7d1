# shellcheck shell=bash
# Gathers the notices of the libraries that are inside the portable tarball's files.
# $libraries_root is the tree with another architecture's packages, or empty.

# package_of FILE prints the Debian package that has it. Packages list some files without /usr.
package_of() {
  local file
  file=$(realpath "$1")
  if [[ -n ${libraries_root?} && $file == "$libraries_root"/* ]]; then
    file=${file#"$libraries_root"}
    basename "$(grep -lxF -e ".$file" -e ".${file#/usr}" "$libraries_root"/.packages/*)"
  else
    { dpkg-query --search "$file" 2>/dev/null || dpkg-query --search "${file#/usr}"; } | cut -d: -f1
  fi
}

# copy_notice PACKAGE DIR copies its copyright file and the licences that it refers to, and prints
# its source package and version.
copy_notice() {
  local root=$libraries_root origin licence
  if [[ -f $root/.packages/$1 ]]; then
    origin=$(head -1 "$root/.packages/$1")
  else
    root=
    origin=$(dpkg-query --show --showformat '${source:Package} ${source:Version}\n' "$1" | head -1)
  fi
  cp "$root/usr/share/doc/$1/copyright" "$2/${origin% *}.txt"
  for licence in /usr/share/common-licenses/*; do
    ! grep -qwF "$licence" "$2/${origin% *}.txt" || cp "$licence" "$2/common-licenses"
  done
  echo "${origin/ /=}"
}

# write_notices DIR ARCHIVE... covers the linked archives, and the libraries that are only headers.
write_notices() {
  local file package
  mkdir -p "$1/common-licenses"
  # The LGPL 3 is a supplement to the GPL 3, which must accompany it.
  cp /usr/share/common-licenses/{GPL,LGPL}-3 "$1/common-licenses"
  cp cmake/portable/notices.txt "$1/README.txt"
  {
    for file in "${@:2}"; do package_of "$file"; done
    library_packages build
  } | sort -u | while read -r package; do copy_notice "$package" "$1"; done |
    sort -u | sed 's/^/    /' >>"$1/README.txt"
}
