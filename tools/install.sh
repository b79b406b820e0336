#!/usr/bin/env bash
# Builds the sconce command, the libraries and the example plug-in, and installs them under PREFIX
# with their headers and their CMake and pkg-config files. The result can be moved anywhere.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

if (($# != 1)) || [[ -z $1 || $1 == -* ]]; then
  echo "Usage: tools/install.sh PREFIX    (for example: tools/install.sh ~/.local)" >&2
  exit 2
fi
prefix=$(realpath -m "$1")

# What they include is installed with them.
PUBLIC_HEADERS=(
  archive/{byte_source,limits}.h
  devices/{backend,registry,tensor}.h
  devices/gpu/cuda.h
  devices/prim/{attention,convolution,copy,elementwise,fft,image,index,matmul,normalize,pool}.h
  devices/prim/{quantized,random,recurrent,reduce,resample,sort}.h
  devices/plugin/{load_plugin,sconce_plugin}.h
  ir/{placement,value}.h
  runtime/{custom_class,custom_gradient,custom_operator}.h
  runtime/{gradients,jit_load,load_options,module,move_value,prepare}.h
  runtime/c/sconce.h
  runtime/saving/{archives,checkpoint,convert}.h
)

put() { install -D -m 644 "$1" "$prefix/$2"; }

put_filled_in() {
  put "tools/package/$1" "$2/$1"
  sed -i "s/@VERSION@/$version/; s/@LEFT_OUTSIDE@/$left_outside/" "$prefix/$2/$1"
}

declare -A installed_headers
put_header() {
  [[ -z ${installed_headers[$1]:-} ]] || return 0
  installed_headers[$1]=yes
  put "$1" "include/sconce/$1"
  put_included_by "$1"
}

put_included_by() {
  local header
  while IFS= read -r header; do
    put_header "$header"
  done < <(sed -n 's/^#include "sconce\/\(.*\)".*/\1/p' "$@")
}

require_packages "${BUILD_PACKAGES[@]}"
if ! mkdir -p "$prefix" || [[ ! -w $prefix ]]; then
  echo "Cannot write to $prefix. Choose another folder, or run this as a user who can." >&2
  exit 1
fi
run_bazel build --show_result=0 //tools:sconce //examples/foo_device:libsconce_foo.so \
  //tools/package:libsconce.a //tools/package:libsconce.so.0 //runtime/torch:aliases >&2
cd "$ROOT"

install -D --strip bazel-bin/tools/sconce "$prefix/bin/sconce"
install -D --strip bazel-bin/examples/foo_device/libsconce_foo.so \
  "$prefix/lib/sconce/libsconce_foo.so"
install -D --strip bazel-bin/tools/package/libsconce.so.0 "$prefix/lib/libsconce.so.0"
ln -sf libsconce.so.0 "$prefix/lib/libsconce.so"
put bazel-bin/tools/package/libsconce.a lib/libsconce.a
install -D verify/record_case.py "$prefix/share/sconce/record_case.py"
put LICENSE share/doc/sconce/LICENSE

for header in "${PUBLIC_HEADERS[@]}"; do
  put_header "$header"
done
put_included_by runtime/torch/include/torch/*.h
mkdir -p "$prefix/include/sconce-torch"
cp -r --no-preserve=mode {,bazel-bin/}runtime/torch/include/. "$prefix/include/sconce-torch"

# A folder laid out like libtorch's, for builds that name its parts by hand.
root=$prefix/lib/sconce/torch
mkdir -p "$root/include" "$root/lib" "$root/share/cmake/Torch"
for folder in "$prefix"/include/sconce-torch/*; do
  ln -sfn "../../../../include/sconce-torch/${folder##*/}" "$root/include/${folder##*/}"
done
ln -sfn ../../../../include/sconce "$root/include/sconce"
for library in libtorch.so libtorch_cpu.so libc10.so libsconce.so.0; do
  ln -sf ../../../libsconce.so.0 "$root/lib/$library"
done

# shellcheck disable=SC2046
abseil=$(echo SCONCE_ABSEIL | "${CC:-g++}" -E -P -x c++ -std=c++20 $(pkg-config --cflags absl_base) \
  -imacros devices/abseil.h - | tail -n 1)
sed -i "s/^\(#define SCONCE_INSTALLED_ABSEIL\) .*/\1 $abseil/" "$prefix/include/sconce/devices/abseil.h"

version=$(sed -n 's/^#define SCONCE_VERSION "\(.*\)"$/\1/p' runtime/c/sconce.h)
# It is inside the library, unless its source could not be had.
left_outside=$(nm --undefined-only "$prefix/lib/libsconce.a" | grep 6google8protobuf >/dev/null && echo " protobuf libdeflate" || :)
for package in sconce sconce-c sconce-torch; do
  put_filled_in "$package.pc" lib/pkgconfig
done
put_filled_in SconceConfigVersion.cmake lib/cmake/Sconce
put_filled_in SconceConfig.cmake lib/cmake/Sconce
for file in TorchConfig.cmake TorchConfigVersion.cmake; do
  put "tools/package/$file" "lib/sconce/torch/$file"
  echo "include(\"\${CMAKE_CURRENT_LIST_DIR}/../../../$file\")" >"$root/share/cmake/Torch/$file"
done
echo "Installed Sconce under $prefix. See docs/installing.md for how to build against it." >&2
