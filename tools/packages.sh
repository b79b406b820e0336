# shellcheck shell=bash disable=SC2034
# Sourced by the scripts beside it: finds the workspace, installs what is missing and runs Bazel.

ROOT=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/sconce
BAZEL_STARTUP=()
BUILD_PACKAGES=(g++ pkg-config bazel-bootstrap libabsl-dev zlib1g-dev libhwy-dev rapidjson-dev
  libeigen3-dev libprotobuf-dev protobuf-compiler libdeflate-dev libflatbuffers-dev
  flatbuffers-compiler libpng-dev libjpeg-dev dpkg-dev)

has_package() {
  case $1 in
    bazel-bootstrap) command -v bazel ;;
    libabsl-dev) pkg-config --exists absl_statusor ;;
    zlib1g-dev) pkg-config --exists zlib ;;
    libhwy-dev) pkg-config --exists libhwy ;;
    libeigen3-dev) pkg-config --exists eigen3 ;;
    libprotobuf-dev) pkg-config --exists protobuf ;;
    protobuf-compiler) command -v protoc ;;
    rapidjson-dev) pkg-config --exists RapidJSON ;;
    libdeflate-dev) pkg-config --exists libdeflate ;;
    libflatbuffers-dev) pkg-config --exists flatbuffers ;;
    flatbuffers-compiler) command -v flatc ;;
    libpng-dev) pkg-config --exists libpng ;;
    libjpeg-dev) pkg-config --exists libjpeg ;;
    libstb-dev) pkg-config --exists stb ;;
    libgtest-dev) pkg-config --exists gtest ;;
    libgmock-dev) pkg-config --exists gmock_main ;;
    pocl-opencl-icd) compgen -G '/etc/OpenCL/vendors/*.icd' ;;  # Any OpenCL driver will do.
    ocl-icd-libopencl1) /sbin/ldconfig -p | grep libOpenCL.so.1 ;;
    libclang-rt-dev) compgen -G "$(clang -print-runtime-dir)/libclang_rt.fuzzer*" ;;
    lld) command -v ld.lld ;;
    dpkg-dev) command -v dpkg-source || ! command -v dpkg ;;  # Only Debian has a use for it.
    opencl-c-headers) test -e /usr/include/CL/cl.h ;;
    libpython3-dev) pkg-config --exists python3 ;;
    qemu-user) command -v qemu-aarch64 ;;
    libc6-arm64-cross | wine64 | g++-mingw-* | bochs-term | *bios | isolinux | *-common | *-static)
      dpkg --status "$1"
      ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

# Takes Debian's package names.
require_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    has_package "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || as_root=(sudo)
  if ! type apt-get "${as_root[@]}" >/dev/null 2>&1; then
    echo "Sconce needs these packages, which go by these names on Debian: ${missing[*]}" >&2
    echo "Install them (Bazel may be 4.2, 7, 8 or 9), then run this again." >&2
    exit 1
  fi
  echo "Installing with apt-get: ${missing[*]}" >&2
  # Standard input and output belong to the command that runs afterwards.
  "${as_root[@]}" apt-get update -qq </dev/null >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}

# run_bazel COMMAND ARGUMENT... works from any folder, and leaves standard input alone.
run_bazel() (
  cd "$ROOT" || exit
  local flags=()
  if [[ $(bazel --version </dev/null 2>&1) == "bazel 7."* ]]; then
    flags=(--noenable_bzlmod)  # It then has C++ rules of its own, which rebuild less.
  fi
  bazel "${BAZEL_STARTUP[@]}" "$1" "${flags[@]}" "${@:2}" </dev/null
)
