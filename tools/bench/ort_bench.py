"""Times a model on ONNX Runtime and prints {"median_ms": ...}.

    ort_bench.py MODEL.onnx INPUTS.npz THREADS

Inputs and outputs are bound once, which leaves a few microseconds of Python in each call.
"""

import json
import statistics
import sys
import time

import numpy
import onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(sys.argv[3])
session = onnxruntime.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
arrays = dict(numpy.load(sys.argv[2]))
binding = session.io_binding()
for argument in session.get_inputs():
    binding.bind_cpu_input(argument.name, arrays[argument.name])
for result in session.get_outputs():
    binding.bind_output(result.name)

for _ in range(5):
    session.run_with_iobinding(binding)
times: list[float] = []
end = time.perf_counter() + 1
while len(times) < 5 or time.perf_counter() < end:
    start = time.perf_counter()
    session.run_with_iobinding(binding)
    times.append(time.perf_counter() - start)
print(json.dumps({"median_ms": statistics.median(times) * 1e3}))
