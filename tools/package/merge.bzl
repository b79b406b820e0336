"""Joins a library and all that it depends on into one object file."""

def _archives(target):
    return [
        library.pic_static_library or library.static_library
        for linked in target[CcInfo].linking_context.linker_inputs.to_list()
        for library in linked.libraries
        if library.pic_static_library or library.static_library
    ]

def _merged_library(context):
    toolchain = context.attr._toolchain[cc_common.CcToolchainInfo]
    whole = _archives(context.attr.library)
    as_needed = [archive for library in context.attr.private for archive in _archives(library)]
    outputs = [context.outputs.object, context.outputs.archive]
    arguments = context.actions.args()
    arguments.add_all([toolchain.ld_executable, toolchain.nm_executable])
    arguments.add_all([toolchain.objcopy_executable, toolchain.ar_executable] + outputs)
    arguments.add_all(["--whole-archive"] + whole + ["--no-whole-archive"] + as_needed)
    context.actions.run(
        executable = context.file._script,
        inputs = depset(whole + as_needed, transitive = [toolchain.all_files]),
        outputs = outputs,
        arguments = [arguments],
        use_default_shell_env = True,
        mnemonic = "MergeLibrary",
    )

merged_library = rule(
    implementation = _merged_library,
    doc = """A linker then takes all of it or none, so the parts that only override a weak symbol, or
    that call each other, need no --whole-archive. System libraries stay outside.""",
    attrs = {
        "archive": attr.output(doc = "holds `object` alone"),
        "library": attr.label(providers = [CcInfo]),
        "object": attr.output(),
        "private": attr.label_list(providers = [CcInfo], doc = "go inside, where nothing else can see them"),
        "_script": attr.label(default = "merge.sh", allow_single_file = True),
        "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
)
