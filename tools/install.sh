#!/usr/bin/env bash
# Builds the sconce command, the libraries, the Triton backend and the example plug-in, and installs
# them under PREFIX with their headers and their CMake and pkg-config files. It can be moved anywhere.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"
# shellcheck source=tools/package/layout.sh
source "$ROOT/tools/package/layout.sh"

if (($# != 1)) || [[ -z $1 || $1 == -* ]]; then
  echo "Usage: tools/install.sh PREFIX    (for example: tools/install.sh ~/.local)" >&2
  exit 2
fi
prefix=$(realpath -m "$1")

# Those of the C++ API.
PUBLIC_HEADERS=(
  archive/{byte_source,limits}.h
  devices/{backend,registry,tensor}.h
  devices/gpu/cuda.h
  devices/prim/{attention,convolution,copy,elementwise,fft,image,index,matmul,normalize,pool}.h
  devices/prim/{quantized,random,recurrent,reduce,resample,sort}.h
  devices/plugin/load_plugin.h
  ir/{placement,value}.h
  runtime/{custom_class,custom_gradient,custom_operator}.h
  runtime/{gradients,jit_load,load_options,module,move_value,prepare}.h
  runtime/saving/{archives,checkpoint,convert}.h
)

require_packages "${BUILD_PACKAGES[@]}"
if ! mkdir -p "$prefix" || [[ ! -w $prefix ]]; then
  echo "Cannot write to $prefix. Choose another folder, or run this as a user who can." >&2
  exit 1
fi
run_bazel build --config=installed --show_result=0 \
  //tools:sconce //examples/foo_device:libsconce_foo.so \
  //tools/package:libsconce.a //tools/package:libsconce.so.0 //runtime/torch:aliases \
  //tools/triton:libtriton_pytorch.so >&2
cd "$ROOT"

install -D --strip bazel-bin/tools/sconce "$prefix/bin/sconce"
install -D --strip bazel-bin/examples/foo_device/libsconce_foo.so \
  "$prefix/lib/sconce/libsconce_foo.so"
install -D --strip bazel-bin/tools/package/libsconce.so.0 "$prefix/lib/libsconce.so.0"
install -D --strip bazel-bin/tools/triton/libtriton_pytorch.so \
  "$prefix/lib/sconce/triton/pytorch/libtriton_pytorch.so"
put bazel-bin/tools/package/libsconce.a lib/libsconce.a
install -D verify/record_case.py "$prefix/share/sconce/record_case.py"
put LICENSE share/doc/sconce/LICENSE

for header in "${PUBLIC_HEADERS[@]}"; do
  put_header "$header"
done
put_c_and_torch_headers bazel-bin
put_libtorch_links libsconce.so.0 .so

# shellcheck disable=SC2046
abseil=$(echo SCONCE_ABSEIL | "${CC:-g++}" -E -P -x c++ -std=c++20 $(pkg-config --cflags absl_base) \
  -imacros devices/abseil.h - | tail -n 1)
sed -i "s/^\(#define SCONCE_INSTALLED_ABSEIL\) .*/\1 $abseil/" "$prefix/include/sconce/devices/abseil.h"

# It is inside the library, unless its source could not be had.
left_outside=$(nm --undefined-only "$prefix/lib/libsconce.a" | grep 6google8protobuf >/dev/null && echo " protobuf libdeflate" || :)
for package in sconce sconce-c sconce-torch; do
  put_filled_in "$package.pc" lib/pkgconfig
done
put_cmake_packages
echo "Installed Sconce under $prefix. See docs/installing.md for how to build against it." >&2
