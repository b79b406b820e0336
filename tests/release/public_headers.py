"""What docs/api.md makes public, as far as the headers do not say it themselves."""

C = ["runtime/c/sconce.h", "devices/plugin/sconce_plugin.h"]

PRIMITIVES = """attention convolution copy elementwise fft index matmul normalize pool quantized
    random recurrent reduce resample sort""".split()
INSTALLED = """archive/byte_source.h archive/limits.h devices/backend.h devices/gpu/cuda.h
    devices/plugin/load_plugin.h devices/registry.h devices/tensor.h ir/placement.h ir/value.h
    runtime/custom_operator.h runtime/gradients.h runtime/jit_load.h runtime/load_options.h
    runtime/module.h runtime/move_value.h runtime/prepare.h runtime/saving/archives.h
    runtime/saving/checkpoint.h runtime/saving/convert.h""".split()
INSTALLED += [f"devices/prim/{name}.h" for name in PRIMITIVES]
ONLY_IN_BAZEL = """devices/conformance/suite.h runtime/embedded.h verify/compare.h
    verify/matchers.h verify/verify.h""".split()

# Of devices/prim, a backend needs the enums, each struct with a kPrimitive, and these.
PARTS_OF_PARAMETERS = {"Addressing", "IntegerLayer", "PackedWeights", "Quantization"}

# A class's members are internal from this one on.
FIRST_INTERNAL_MEMBER = {"Storage": "version"}

# Only a use can check a template.
TEMPLATE_USES = {
    "CaseName::operator()": [
        "struct CaseInfo { std::string param; size_t index; };",
        "USE(CaseName()(CaseInfo()))",
    ],
    "Launch::as": [
        "struct Parameters { static constexpr Primitive kPrimitive = Primitive::kCopy; };",
        "METHOD(Launch, as<Parameters>, const Parameters*() const)",
    ],
    "Named": ["ALIAS(Named<int>, std::vector<std::pair<std::string, int>>)"],
    "Ref": [
        "COPYABLE(Ref<RefCounted>)",
        "CONVERTS_TO(Ref<RefCounted>, std::nullptr_t)",
        "CONVERTS_TO(Ref<const RefCounted>, Ref<RefCounted>)",
        "USE(Ref<RefCounted>() == Ref<RefCounted>(an<RefCounted*>()))",
        "METHOD(Ref<RefCounted>, get, RefCounted*() const)",
        "METHOD(Ref<RefCounted>, operator->, RefCounted*() const)",
        "METHOD(Ref<RefCounted>, operator*, RefCounted&() const)",
        "METHOD(Ref<RefCounted>, operator bool, bool() const)",
    ],
    "Scalar::Scalar": [f"CONVERTS_TO(Scalar, {name})" for name in ("bool", "int", "uint64_t")],
    "Tensor::data": [
        "METHOD(Tensor, data<float>, float*() const)",
        "METHOD(Tensor, data<const float>, const float*() const)",
    ],
    "Tensor::from_blob": ["FUNCTION(Tensor::from_blob<float>, Tensor(float*, Ints))"],
    "Tensor::from_vector": [
        "FUNCTION(Tensor::from_vector<int>, absl::StatusOr<Tensor>(const std::vector<int>&, Ints))"
    ],
    "Tensor::to_vector": [
        "METHOD(Tensor, to_vector<float>, absl::StatusOr<std::vector<float>>() const)"
    ],
    "Value::Value": [f"CONVERTS_TO(Value, {name})" for name in ("bool", "int", "uint64_t")],
    "dtype_of": ["VALUE(dtype_of<float>(), 6)", "VALUE(dtype_of<int64_t>(), 4)"],
    "jit_load": [
        f"USE(jit_load({source}, {device}))"
        for source in (
            '"model.pt"',
            "an<const std::string&>()",
            "an<std::istream&>()",
            "an<absl::Span<const std::byte>>()",
            "an<std::shared_ptr<const ByteSource>>()",
        )
        for device in ('"cpu"', "Device::cpu()")
    ],
    "make_ref": ["FUNCTION(make_ref<RefCounted>, Ref<RefCounted>())"],
}
