#!/usr/bin/env bash
# Runs the tests of kernels and operators on an emulated CPU with AVX-512 and VNNI, for a Debian
# machine that lacks them. QEMU cannot emulate those, so it boots Linux in Bochs, which takes
# most of an hour. Arguments are commands to run there instead, such as
# 'devices/cpu/dense/dense_test --gtest_filter=*Attention*'.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

require_packages "${BUILD_PACKAGES[@]}" libgtest-dev libgmock-dev bochs bochs-term bochsbios vgabios \
  isolinux syslinux-common xorriso busybox-static cpio
cd "$ROOT"
# Bochs refuses a gather whose indices are in one of the upper 16 registers.
run_bazel build --disk_cache="$CACHE/bazel" \
  --per_file_copt="window_kernels@$(seq -s , -f -ffixed-xmm%g 16 31)" \
  //devices/cpu/... //tests/operators:replay //tests/runtime:runtime_test
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

commands=("$@")
if (($# == 0)); then
  for fixture in tests/operators/fixtures/*.pt.gz; do
    [[ $fixture != */images.* ]] || continue # The guest has no decoders.
    commands+=("tests/operators/replay $fixture --gtest_filter=*.cpu")
  done
  commands+=('tests/runtime/runtime_test --gtest_filter=Bands.*:Plans.*')
  # Bochs gets the x87's functions wrong, which the tests of steps take for the truth, and it rounds
  # some ties to float16 the wrong way.
  for program in $(cd bazel-bin && compgen -G 'devices/cpu/*/*_test'); do
    commands+=("$program --gtest_filter=-*/portable:*/avx2:*StepsFollowTheLibrary*:*CastsRound*")
  done
fi

# Prints the path of Debian's kernel, which is unpacked and not installed.
find_kernel() {
  local folder=$CACHE/linux
  if ! compgen -G "$folder/boot/vmlinuz*"; then
    mkdir -p "$folder" && cd "$folder"
    apt-get download -qq "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ { print $2 }')" >&2
    dpkg --fsys-tarfile linux-image-*.deb | tar -x --wildcards './boot/vmlinuz*'
    compgen -G "$folder/boot/vmlinuz*"
  fi
}

# Prints an initramfs that runs the commands, each with its output on the serial port.
pack_programs() {
  local root=$scratch/root command
  mkdir -p "$root"/{dev,proc,tmp}
  cp --parents /bin/busybox tests/{operators,runtime}/fixtures/* "$root"
  for command in "${commands[@]}"; do
    install -D --strip {bazel-bin,"$root"}/"${command%% *}"
    ldd "bazel-bin/${command%% *}" | grep -o '/[^ ]*' | xargs cp --parents -t "$root"
  done
  {
    echo '#!/bin/busybox sh'
    echo 'busybox mount -t proc proc /proc; busybox mount -t devtmpfs dev /dev; set -f'
    echo 'busybox grep -q avx512_vnni /proc/cpuinfo || echo "== failed: to find AVX-512"'
    for command in "${commands[@]}"; do
      echo "SCONCE_ISA=avx512 ./$command --gtest_color=no && echo '== passed: $command' || echo '== failed: $command'"
    done
    echo 'echo == done; busybox sleep 1; busybox poweroff -f'
  } >"$root/init"
  chmod +x "$root/init"
  (cd "$root" && find . | cpio --quiet -o -H newc)
}

mkdir "$scratch/disc"
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$scratch/disc"
cp "$(find_kernel)" "$scratch/disc/linux"
pack_programs >"$scratch/disc/programs"
# Bochs 2.7 misstates the sizes of the compact forms of saved registers.
echo "default linux initrd=programs console=ttyS0,115200 quiet mitigations=off noxsaves clearcpuid=xsavec,pku,fsrm" \
  >"$scratch/disc/isolinux.cfg"
cd "$scratch"
xorriso -as mkisofs -quiet -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table \
  -o disc.iso disc 2>/dev/null
cat >bochsrc <<END
cpu: model=corei7_icelake_u, ips=200000000
memory: guest=1024, host=1024
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial.log
display_library: term
speaker: enabled=0
sound: driver=dummy
log: /dev/null
END
touch serial.log
# Debian's Bochs starts in its debugger, and ends with an error when the machine is turned off.
echo continue >debugger
TERM=vt100 bochs -q -f bochsrc -rc debugger </dev/null >bochs.log 2>&1 &
tail --pid=$! -n +1 -f serial.log
grep -q '^== done' serial.log || { cat bochs.log >&2 && exit 1; }
! grep '^== failed' serial.log
