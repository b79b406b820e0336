#!/usr/bin/env bash
# Uses `sconce verify` and `sconce inspect --dot` as a person would.
set -uo pipefail
source tests/support/expect.sh
cases=examples/portability/cases
foo=examples/foo_device/libsconce_foo.so

expect 0 'Usage: sconce verify.*Examples:' verify --help
expect 0 '^case +cpu +cpu reloaded +foo:1 .*policy +passed +passed +passed .*smoother .* skipped +skipped .*10 passed, 0 failed, 2 skipped' \
  verify $cases --plugin $foo --devices 'cpu, foo:1,meta'
expect 0 '^case +cpu .*foo:0 +foo:1 ' verify $cases/policy/case.textproto --plugin $foo --no-reload
expect 0 '^\{"passed":2,"failed":0,"skipped":0,"results":\[\{"case":"[a-z/]*smoother","device":"cpu"' \
  verify $cases --devices cpu --json --shard 2/2 --timeout 60
expect 0 '0 passed' verify $cases --devices cpu --shard 3/3
expect 2 'I/N' verify $cases --shard 0/2
expect 2 'from 0 up' verify $cases --tolerance -1
expect 1 'absent.*cpu' verify $cases --devices absent
expect 1 'no case.textproto' verify tests
expect 1 'checks failed' verify $cases/policy/model.pt --devices cpu
has "$scratch/out" 'not a manifest'

wrong=$scratch/$'<a & "b"\e\n>'
cp -rL $cases/smoother "$wrong"
cp -f "$wrong/3.answer.pt" "$wrong/2.answer.pt"
expect 1 '2 checks failed' verify "$wrong" $cases/policy --devices cpu --junit "$scratch/report.xml"
has "$scratch/out" 'u001b\\n> +FAILED +FAILED .*call 2 \(forward\): element 0 of float32\[2\]'
has "$scratch/report.xml" 'tests="4" failures="2".*&lt;a &amp; &quot;b&quot;\\u001b&#10;&gt;.*<failure message="call 2'
expect 1 'failed' verify "$wrong" --plugin $foo --devices foo
has "$scratch/out" 'agrees with cpu at every operator'

# What sconce_verify_test runs passes a failure on, from the shard that has it.
for shard in 0 1; do
  TEST_TOTAL_SHARDS=2 TEST_SHARD_INDEX=$shard XML_OUTPUT_FILE=$scratch/shard.xml \
    verify/run_shard.sh tools/sconce --devices=cpu -- $cases/policy/* "$wrong"/* >/dev/null 2>&1
  (($? == shard)) || failures=$((failures + 1))
  has "$scratch/shard.xml" "tests=\"2\" failures=\"$((2 * shard))\""
done

policy=$cases/policy/model.pt
expect 0 '^digraph .*RaiseException.*encoder.0: Linear.forward.*aten::linear.nTensor.*encoder.0.weight.nfloat32\[8, 4\] on cpu.* -> ' \
  inspect $policy --graph --dot
expect 0 'head.bias.nfloat32\[3\] on cuda:1' inspect $policy --graph --dot --device cuda:1
expect 0 'observation.nfloat32\[7, 4\] on foo:0.*aten::tanh.nfloat32\[7, 8\] on foo:0.*aten::argmax.ndim=-1.nint64\[7\] on foo:0' \
  inspect $policy --graph --dot rand:7x4 --plugin $foo --device foo
! grep -q RaiseException "$scratch/out" || failures=$((failures + 1))
expect 0 'Smoother.is_rising.*aten::sum' inspect $cases/smoother/model.pt --dot --method is_rising
expect 1 "no method 'act'" inspect $policy --dot --method act
expect 1 '4 features' inspect $policy --dot rand:1x5
expect 2 'only with --dot' inspect $policy rand:1x4
expect 2 'only for --dot' inspect $policy --device cpu
exit $((failures > 0))
