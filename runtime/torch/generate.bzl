"""Writes the headers that follow from functions.bzl and paths.bzl."""

load(":functions.bzl", "COMPUTATIONS", "FACTORIES", "FOURIER_FUNCTIONS", "FUNCTIONS", "HANDWRITTEN", "METHODS", "OTHERS", "SPECIAL_FUNCTIONS")
load(":paths.bzl", "API_PATHS", "PATHS")

_MOST_ARGUMENTS = 10

def _split(parameters):
    """At the commas that are outside braces."""
    pieces = []
    for piece in parameters.split(", ") if parameters else []:
        if pieces and pieces[-1].count("{") > pieces[-1].count("}"):
            pieces[-1] += ", " + piece
        else:
            pieces.append(piece)
    return pieces

def _spell_out_rest(parameters):
    if parameters[-1:] != ["..."]:
        return parameters
    return parameters[:-1] + [
        "const bridge::Argument& a%d%s" % (i, " = bridge::Omitted()" if i > 0 else "")
        for i in range(len(parameters) - 1, _MOST_ARGUMENTS)
    ]

def _parse(entries):
    """One struct for each function that the entries declare."""
    functions = []
    for entry in entries:
        head, _, rest = entry[:-1].partition("(")
        result, _, names = head.partition(" ")
        parameters = _spell_out_rest(_split(rest))
        arguments = [parameter.split(" = ")[0].split(" ")[-1] for parameter in parameters]
        for name in names.split(" "):
            forms = [(result, name[:-3]), ("Tensor&", name[:-3] + "_")] if name.endswith("[_]") else [(result, name)]
            functions += [struct(result = r, name = n, parameters = parameters, arguments = arguments) for r, n in forms]
    return functions

def _call(function, arguments, prefix = ""):
    return 'bridge::call<%s>("aten::%s", {%s})' % (function.result, prefix + function.name, ", ".join(arguments))

def _method(function):
    arguments = ["*this"] + function.arguments
    body = _call(function, arguments)
    if function.result == "Tensor&":
        body = 'change("aten::%s", {%s})' % (function.name, ", ".join(arguments))
    return "%s %s(%s) const { return %s; }" % (function.result, function.name, ", ".join(function.parameters), body)

def _inline(result, name, parameters, body):
    return "inline %s %s(%s) { return %s; }" % (result, name, ", ".join(parameters), body)

def _method_call(function):
    return "self.%s(%s)" % (function.name, ", ".join(function.arguments))

def _as_function(function):
    return _inline(function.result, function.name, ["const Tensor& self"] + function.parameters, _method_call(function))

def _with_out(function, parameters, value):
    is_pair = function.result == "TwoTensors"
    outs = ["out", "second_out"] if is_pair else ["out"]
    return _inline(
        "std::tuple<Tensor&, Tensor&>" if is_pair else "Tensor&",
        function.name + "_out",
        ["Tensor& " + out for out in outs] + parameters,
        "bridge::store(%s, %s)" % (value, ", ".join(outs)),
    )

def _free(function, prefix = ""):
    return _inline(function.result, function.name, function.parameters, _call(function, function.arguments, prefix))

def _factory(function):
    body = 'bridge::make("aten::%s", {%s}, options)' % (function.name, ", ".join(function.arguments))
    return _inline("Tensor", function.name, function.parameters + ["const TensorOptions& options = {}"], body)

def _parts():
    """The lines of each file that the handwritten headers include."""
    computations, others, functions = _parse(COMPUTATIONS), _parse(OTHERS), _parse(FUNCTIONS)
    return {
        "factories": [_factory(f) for f in _parse(FACTORIES)],
        "fourier": [_free(f, "fft_") for f in _parse(FOURIER_FUNCTIONS)],
        "functions": [_as_function(f) for f in computations + others] + [_free(f) for f in functions] + [
            _with_out(f, ["const Tensor& self"] + f.parameters, _method_call(f))
            for f in computations
            if f.result != "Tensor&"
        ] + [
            _with_out(f, f.parameters, _call(f, f.arguments))
            for f in functions
            if f.result == "Tensor" and "a9" not in f.arguments
        ],
        "methods": [_method(f) for f in computations + others + _parse(METHODS)],
        "special": [_free(f, "special_") for f in _parse(SPECIAL_FUNCTIONS)],
    }

def _words(text):
    return [word for word in text.replace("\n", " ").split(" ") if word]

def _forwarding_paths():
    names = [f.name for f in _parse(COMPUTATIONS + OTHERS + METHODS + FUNCTIONS + FACTORIES)]
    names += ["fft_" + f.name for f in _parse(FOURIER_FUNCTIONS)] + _words(HANDWRITTEN)
    names += ["special_" + f.name for f in _parse(SPECIAL_FUNCTIONS)]
    paths = ["ATen/ops/" + name.rstrip("_") for name in names]
    paths += [folder + "/" + name for folder, files in PATHS.items() for name in _words(files)]
    for folder, files in API_PATHS.items():
        paths += [root + folder + "/" + name for root in ["", "torch/csrc/api/include/"] for name in _words(files)]
    return sorted({path + ".h": None for path in paths})

def _generated_headers(context):
    texts = {"sconce-generated/%s.inc" % name: "\n".join(lines) + "\n" for name, lines in _parts().items()}
    texts.update({path: '#include "sconce/runtime/torch/all.h"\n' for path in _forwarding_paths()})
    files = []
    for path, text in texts.items():
        files.append(context.actions.declare_file("include/" + path))
        context.actions.write(files[-1], text)
    return DefaultInfo(files = depset(files))

generated_headers = rule(implementation = _generated_headers)
