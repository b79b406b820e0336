"""Exports real pretrained models, and compares Sconce with PyTorch on real inputs.

Needs PyTorch, timm, transformers, pillow and silero-vad, and downloads the weights. SPEECH is a
16 kHz mono 16-bit WAV file.
"""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
import warnings
import wave
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import torch
import transformers
from PIL import Image
from torch import Tensor
from transformers.integrations.executorch import sdpa_mask_without_vmap

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests" / "conformance"), str(ROOT / "examples" / "classify")]
import check  # noqa: E402

RATE = 16000
SENTENCES = ["A robot picks up the red cube.", "The quick brown fox jumps over the lazy dog twice."]

# An archive, the calls to make on it in turn, and how to put the last answers into words.
Export = tuple[torch.jit.ScriptModule, list[tuple[Any, ...]], Callable[[list[Any]], str]]


class Traceable(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model.eval(), call

    def forward(self, *inputs: Tensor) -> Any:
        return self.call(self.model, *inputs)


def traced(model: Any, call: Callable[..., Any], *inputs: Tensor) -> torch.jit.ScriptModule:
    return torch.jit.trace(Traceable(model, call), inputs, check_trace=False)


def speech(args: argparse.Namespace) -> Tensor:
    with wave.open(args.speech) as file:
        if (file.getframerate(), file.getnchannels(), file.getsampwidth()) != (RATE, 1, 2):
            sys.exit(f"{args.speech} must be 16 kHz, mono and 16-bit")
        samples = numpy.frombuffer(file.readframes(file.getnframes()), "<i2")
    return torch.tensor(samples / 32768, dtype=torch.float32)


def resnet18(args: argparse.Namespace) -> Export:
    from export import Classifier

    pixels = torch.tensor(numpy.array(Image.open(args.photo).convert("RGB")))
    model = torch.jit.script(Classifier().eval())
    return model, [(pixels,)], lambda out: ", ".join(name for name, _ in out[-1])


def silero_vad(args: argparse.Namespace) -> Export:
    package = importlib.util.find_spec("silero_vad")
    if package is None or package.origin is None:
        sys.exit("install the silero-vad package")
    model = torch.jit.load(Path(package.origin).parent / "data" / "silero_vad.jit")
    calls = [(chunk[None].clone(), RATE) for chunk in speech(args).split(512)[:-1]]
    return model, calls, lambda out: f"speech in {sum(int(p > 0.5) for p in out)} chunks"


def minilm(args: argparse.Namespace) -> Export:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    text = transformers.AutoTokenizer.from_pretrained(name)(
        SENTENCES, padding=True, return_tensors="pt"
    )

    def embed(model: Any, ids: Tensor, mask: Tensor) -> Tensor:
        total = (model(ids, mask).last_hidden_state * mask[..., None]).sum(1)
        return torch.nn.functional.normalize(total)

    inputs = (text.input_ids, text.attention_mask)
    model = traced(transformers.AutoModel.from_pretrained(name), embed, *inputs)
    return model, [inputs], lambda out: f"similarity {float(out[-1][0] @ out[-1][1]):.3f}"


def whisper_tiny(args: argparse.Namespace) -> Export:
    name = "openai/whisper-tiny"
    processor = transformers.WhisperProcessor.from_pretrained(name)
    whisper = transformers.WhisperForConditionalGeneration.from_pretrained(name)
    mel = processor(speech(args).numpy(), sampling_rate=RATE, return_tensors="pt").input_features
    tokens = whisper.generate(mel, language="en", return_dict_in_generate=True).sequences[:, :-1]

    def logits(model: Any, features: Tensor, ids: Tensor) -> Tensor:
        return model(features, decoder_input_ids=ids, use_cache=False).logits

    def words(out: list[Any]) -> str:
        return str(processor.decode(out[-1][0].argmax(1), skip_special_tokens=True))

    return traced(whisper, logits, mel, tokens), [(mel, tokens)], words


def distilgpt2(args: argparse.Namespace) -> Export:
    name = "distilbert/distilgpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    ids = tokenizer("The capital of the United", return_tensors="pt").input_ids
    gpt = transformers.AutoModelForCausalLM.from_pretrained(name)
    model = traced(gpt, lambda model, ids: model(ids, use_cache=False).logits, ids)
    return model, [(ids,)], lambda out: "next word:" + tokenizer.decode(out[-1][0, -1].argmax())


def detr(args: argparse.Namespace) -> Export:
    name = "facebook/detr-resnet-50"
    processor = transformers.DetrImageProcessor.from_pretrained(name)
    pixels = processor(Image.open(args.photo).convert("RGB"), return_tensors="pt").pixel_values
    detector = transformers.DetrForObjectDetection.from_pretrained(name)

    def found(out: list[Any]) -> str:
        chances, classes = out[-1][0][0].softmax(1)[:, :-1].max(1)
        return ", ".join(detector.config.id2label[int(i)] for i in classes[chances > 0.9])

    return traced(detector, lambda model, x: model(x).to_tuple()[:2], pixels), [(pixels,)], found


def compare(export: Callable[[argparse.Namespace], Export], args: argparse.Namespace) -> bool:
    model, calls, describe = export(args)
    calls = calls if len(calls) > 1 else calls * 3  # The third runs as a plan.
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model.save(folder / "model.pt")
        torch.save(calls, folder / "calls.pt")
        command = [args.sconce, "run", "model.pt", "--calls", "calls.pt", "--output", "out.pt"]
        if subprocess.run(command, cwd=folder, check=False).returncode != 0:
            return False
        got = torch.load(folder / "out.pt")
    try:
        check.compare(got, [model(*call) for call in calls], "calls", None, False)
    except check.Mismatch as why:
        print(f"{export.__name__}: DIFFERS: {why}")
        return False
    print(f"{export.__name__}: {len(calls)} calls match PyTorch; {describe(got)}")
    return True


def main() -> int:
    exports = {
        f.__name__: f for f in (resnet18, silero_vad, minilm, whisper_tiny, distilgpt2, detr)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sconce", type=lambda text: str(Path(text).resolve()))
    parser.add_argument("photo")
    parser.add_argument("speech")
    parser.add_argument("--only", nargs="+", choices=exports, default=list(exports))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    # The usual way of making masks cannot be traced.
    transformers.AttentionMaskInterface.register("sdpa", sdpa_mask_without_vmap)
    with torch.no_grad(), torch.jit.optimized_execution(False):
        failures = sum(not compare(exports[name], args) for name in args.only)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
