#!/usr/bin/env bash
# The sconce command with and without a GPU driver.
set -uo pipefail
fixtures=tests/runtime/fixtures
source tests/support/expect.sh
export CUDA_VISIBLE_DEVICES='' POCL_DEVICES=pthread XDG_CACHE_HOME=$scratch

expect 0 '^cpu .*meta .*opencl:0 ' devices
has "$scratch/err" 'cuda is absent: '
expect 1 'cuda is not present \(.+\); this machine has .*opencl:0' run $fixtures/xor.pt --device cuda
expect 1 'opencl:99 is not present' run $fixtures/xor.pt --device opencl:99
mkdir "$scratch/no_drivers"
OCL_ICD_VENDORS=$scratch/no_drivers expect 1 'OpenCL finds no device' run $fixtures/xor.pt --device opencl

# A copy that was saved on the device goes back there.
tools/sconce convert $fixtures/xor.pt "$scratch/xor.pt" --device opencl:0
expect 0 'on opencl:0' inspect "$scratch/xor.pt"
expect 0 '"host_fallbacks_per_call":0' bench "$scratch/xor.pt" rand:4x2 --json

# The loader names each library that it looks for.
LD_DEBUG=libs expect 0 '0\.99' run "$scratch/xor.pt" '[0.0, 1]'
has "$scratch/err" 'libOpenCL'
LD_DEBUG=libs expect 0 '0\.99' run "$scratch/xor.pt" '[0.0, 1]' --device cpu
if grep -E 'libOpenCL|libcuda|libnvrtc' "$scratch/err"; then failures=$((failures + 1)); fi
exit $((failures > 0))
