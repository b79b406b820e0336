"""Joins a library and all that it depends on into one object file."""

def _merged_library(context):
    toolchain = context.attr._toolchain[cc_common.CcToolchainInfo]
    archives = [
        library.pic_static_library or library.static_library
        for linked in context.attr.library[CcInfo].linking_context.linker_inputs.to_list()
        for library in linked.libraries
        if library.pic_static_library or library.static_library
    ]
    merged, archive = context.outputs.object, context.outputs.archive
    context.actions.run_shell(
        inputs = depset(archives, transitive = [toolchain.all_files]),
        outputs = [merged, archive],
        arguments = [toolchain.ld_executable, toolchain.ar_executable, merged.path, archive.path] +
                    [file.path for file in archives],
        command = '"$1" -r -o "$3" --whole-archive "${@:5}" && "$2" rcsD "$4" "$3"',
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
        "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
)
