#!/usr/bin/env bash
# Puts an installed Sconce into programs that bring libraries of their own.
#
# Usage: try.sh PREFIX
# shellcheck disable=SC2046
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
root=$here/../..
prefix=$(readlink -f "$1")
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# none WHAT: fails, showing its input, unless that is empty.
none() { ! grep . || { echo "Found above: $1" >&2 && false; }; }
matching() { grep -E "$@" || :; }
host() { timeout 60 ./host "$root/tests/runtime/fixtures/planned.pt" "$@"; }

cc "$here/plugin_host.c" -o host -ldl
ln -s "$root/tests/files/fixtures/1.1/traced.pt" old.pt

echo "What the libraries need and offer"
readelf -d "$prefix/lib/libsconce.so" | matching NEEDED |
  matching -v 'ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so' | none "needed by libsconce.so"
nm --extern-only "$prefix/lib/libsconce.a" | matching 'google|protobuf' | none "in libsconce.a"

echo "Opened, closed, opened again, and in two copies"
cc -fPIC -c "$here/c_plugin.c" $(pkg-config --cflags sconce-c)
cc -shared c_plugin.o $(pkg-config --libs sconce) -o static.so
cc -shared c_plugin.o $(pkg-config --libs sconce) -Wl,--exclude-libs,ALL -o hidden.so
cc -shared c_plugin.o $(pkg-config --libs sconce-c) -o shared.so
cp -L "$prefix/lib/libsconce.so" copy_of_libsconce.so
for plugin in static hidden shared; do
  cp $plugin.so copy.so
  for scope in local global; do
    host $scope:./$plugin.so close $scope:./$plugin.so $scope:./copy.so close $scope:./copy.so
  done
done
host global:./copy_of_libsconce.so local:./shared.so local:./hidden.so close

echo "Beside a protobuf that has the same messages"
protoc -I"$root/archive/model_json" --cpp_out=. model.proto
c++ -fPIC -c model.pb.cc
c++ -shared model.pb.o $(pkg-config --libs protobuf) -o messages.so
c++ -shared model.pb.o c_plugin.o $(pkg-config --libs protobuf sconce) -o with_messages.so
host global:./messages.so local:./static.so local:./shared.so
host local:./with_messages.so

echo "Beside libtorch's names"
has_own_names() {
  # Clang cannot tag an enum, but code for one is the same as libtorch's. libtorch has no `bridge`.
  local enums='ScalarType|Layout|MemoryFormat|DeviceType|DispatchKey|TypeKind|profiler::impl::ActivityType'
  nm --demangle "$1" | sed -E "/abi:sconce/d; s/(c10|torch)::(bridge|$enums)\\b//g" |
    matching '(^|[^:_[:alnum:]])(at|c10|caffe2|torch)::' | none "named as in libtorch"
}
for compiler in "c++ -O0" "c++ -O2" "clang++ -O0"; do
  $compiler -std=c++17 -shared -fPIC "$here/torch_plugin.cc" $(pkg-config --cflags --libs sconce-torch) -o torch.so
  has_own_names torch.so
  host local:./torch.so
done
for program in extensions inspection training; do
  clang++ -std=c++17 -c "$root/tests/libtorch/$program.cc" $(pkg-config --cflags sconce-torch) -o torch.o
  has_own_names torch.o
done

echo "With another Abseil"
mkdir -p other/absl/base
sed 's/^\(#define ABSL_OPTION_INLINE_NAMESPACE_NAME\).*/\1 another/' \
  "$(pkg-config --variable=includedir absl_base)/absl/base/options.h" >other/absl/base/options.h
grep -rl '^#include "absl/' "$prefix/include" | while IFS= read -r header; do
  c++ -std=c++20 -MM -x c++ "$header" $(pkg-config --cflags sconce) | grep devices/abseil.h >/dev/null || echo "$header"
done | none "headers that do not check their Abseil"
if c++ -std=c++20 -fsyntax-only -Iother "$root/tests/package/project/digit.cc" $(pkg-config --cflags sconce) 2>errors; then
  echo "It compiled." >&2
  exit 1
fi
grep -o 'libsconce.a was built with Abseil.*use the C API' errors | head -n 1
