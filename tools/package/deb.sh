#!/usr/bin/env bash
# Builds a Debian package of all that tools/install.sh installs, and prints its path.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/../packages.sh"

if (($# > 1)) || [[ ${1:-} == -* ]]; then
  echo "Usage: tools/package/deb.sh [FOLDER]    (by default out/)" >&2
  exit 2
fi
folder=$(realpath -m "${1:-$ROOT/out}")

require_packages dpkg-dev
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022
tree=$work/debian/sconce
"$ROOT/tools/install.sh" "$tree/usr"
mv "$tree/usr/share/doc/sconce/"{LICENSE,copyright}
# The loader searches /usr/lib by itself.
sed -i 's/ -Wl,-rpath,[^ ]*//' "$tree/usr/lib/pkgconfig/sconce-c.pc"

# dpkg-shlibdeps works only in a source package's folder.
cd "$work"
mkdir "$tree/DEBIAN"
touch debian/control
depends=$(dpkg-shlibdeps -O "$tree/usr/bin/sconce" "$tree/usr/lib/libsconce.so.0")
version=$(sed -n 's/^Version: //p' "$tree/usr/lib/pkgconfig/sconce.pc")
architecture=$(dpkg --print-architecture)
cat >"$tree/DEBIAN/control" <<END
Package: sconce
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Sconce developers} <${DEBEMAIL:-sconce@example.invalid}>
Installed-Size: $(du -sk "$tree/usr" | cut -f1)
Depends: ${depends#shlibs:Depends=}
Recommends: libabsl-dev, zlib1g-dev, pkg-config
Section: science
Priority: optional
Description: runs TorchScript models without libtorch
 The sconce command, the C and C++ libraries, and a <torch/script.h> with which
 libtorch inference programs compile unchanged. Only the static library needs
 the recommended packages.
END
echo "activate-noawait ldconfig" >"$tree/DEBIAN/triggers"

mkdir -p "$folder"
package=$folder/sconce_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$tree" "$package" >&2
echo "$package"
