"""The headers of libtorch whose names Sconce has, by folder. Each stands for <torch/torch.h>."""

PATHS = {
    "ATen": """
        ATen ArrayRef CPUGeneratorImpl Config Context DLConvertor Device DeviceGuard DimVector
        Dispatch Formatting Functions Generator Layout NativeFunctions Parallel Scalar ScalarType
        SmallVector Tensor TensorAccessor TensorIndexing TensorOperators TensorOptions Utils Version
        autocast_mode record_function
    """,
    "ATen/core": """
        DeprecatedTypeProperties Dict DimVector Formatting Generator LegacyTypeDispatch List
        Reduction Scalar ScalarType Tensor TensorAccessor TensorBase TensorBody class_type
        custom_class function function_schema grad_mode interned_strings ivalue ivalue_inl jit_type
        jit_type_base qualified_name stack symbol
    """,
    "ATen/core/dispatch": "Dispatcher",
    "ATen/core/op_registration": "op_registration",
    "ATen/cuda": "CUDAContext CUDAContextLight CUDAEvent",
    "c10/core": """
        Allocator DefaultDtype Device DeviceGuard DeviceType DispatchKey GradMode InferenceMode
        Layout MemoryFormat QEngine Scalar ScalarType ScalarTypeToTypeMeta Stream StreamGuard
        TensorOptions
    """,
    "c10/cuda": "CUDACachingAllocator CUDAFunctions CUDAGuard CUDAStream",
    "c10/macros": "Export Macros",
    "c10/util": """
        ArrayRef BFloat16 Exception Half Logging Optional OptionalArrayRef SmallVector StringUtil
        accumulate complex intrusive_ptr irange string_view typeid
    """,
    "caffe2/serialize": "file_adapter inline_container istream_adapter read_adapter_interface",
    "torch": "custom_class library",
    "torch/csrc/api/include/torch": "torch",
    "torch/csrc/autograd": """
        InferenceMode autograd custom_function grad_mode profiler profiler_kineto profiler_legacy
        variable
    """,
    "torch/csrc/autograd/generated": "variable_factories",
    "torch/csrc/jit/api": "function_impl method module object",
    "torch/csrc/jit/codegen/cuda": "interface",
    "torch/csrc/jit/codegen/fuser": "interface",
    "torch/csrc/jit/frontend": "error_report",
    "torch/csrc/jit/ir": "constants ir",
    "torch/csrc/jit/mobile": "import method module",
    "torch/csrc/jit/passes": "freeze_module frozen_graph_optimizations tensorexpr_fuser",
    "torch/csrc/jit/python": "update_graph_executor_opt",
    "torch/csrc/jit/runtime": """
        custom_operator graph_executor jit_exception profiling_graph_executor_impl
    """,
    "torch/csrc/jit/serialization": "import pickle",
    "torchvision": "vision",
    "torchvision/ops": "nms ops roi_align",
}

# These are also under torch/csrc/api/include.
API_PATHS = {
    "torch": """
        all arg autograd cuda enum expanding_array fft mps nn optim ordered_dict serialize special
        types utils version xpu
    """,
    "torch/data": "transforms",
    "torch/data/transforms": "tensor",
    "torch/nn": "cloneable functional init module modules options pimpl utils",
    "torch/nn/functional": """
        activation conv distance dropout embedding fold linear loss normalization padding
        pixelshuffle pooling upsampling vision
    """,
    "torch/nn/modules": """
        activation batchnorm conv dropout embedding linear loss normalization pooling rnn
        upsampling
    """,
    "torch/nn/modules/container": "any functional modulelist sequential",
    "torch/nn/options": """
        activation batchnorm conv dropout embedding linear loss normalization padding pooling rnn
        upsampling vision
    """,
    "torch/nn/utils": "clip_grad convert_parameters rnn",
    "torch/optim": "adam adamw optimizer serialize sgd",
    "torch/optim/schedulers": "step_lr",
    "torch/serialize": "archive input-archive output-archive tensor",
}
