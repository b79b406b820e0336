"""Speech, and streaming audio."""

from functools import partial
from typing import List

import torch
import torch.nn.functional as F
import torchaudio
import transformers
from torch import Tensor, nn

from families.common import Built, distinct, script, sound, trace

# Speech.


class WhisperEncoder(nn.Module):
    """Goes from samples to states, without padding the audio to thirty seconds."""

    def __init__(self, model: transformers.WhisperModel) -> None:
        super().__init__()
        self.mel = torchaudio.transforms.MelSpectrogram(n_fft=400, hop_length=160, n_mels=80)
        self.encoder = model.encoder

    def forward(self, samples: Tensor) -> Tensor:
        x = self.mel(samples).clamp(min=1e-10).log10()
        x = (torch.maximum(x, x.max() - 8) + 4) / 4
        x = F.gelu(self.encoder.conv2(F.gelu(self.encoder.conv1(x)))).transpose(1, 2)
        x = x + self.encoder.embed_positions.weight[: x.size(1)]
        for layer in self.encoder.layers:
            x = layer(x, None, None)[0]
        return self.encoder.layer_norm(x)


def whisper_encoder() -> Built:
    model = WhisperEncoder(transformers.WhisperModel(transformers.WhisperConfig()))
    return trace(model, [(sound(length),) for length in distinct(8, 32_000, 192_000)])


def wav2vec2() -> Built:
    model = torchaudio.models.wav2vec2_base(aux_num_out=32)
    del model.encoder.transformer.layers[3:]
    return script(model, [(sound(length),) for length in distinct(8, 8_000, 32_000)])


class DilatedStack(nn.Module):
    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()
        conv = partial(nn.Conv1d, channels, channels, kernel)
        self.pairs = nn.ModuleList(
            nn.Sequential(
                nn.LeakyReLU(0.1),
                conv(dilation=dilation, padding=dilation * (kernel // 2)),
                nn.LeakyReLU(0.1),
                conv(padding=kernel // 2),
            )
            for dilation in (1, 3, 5)
        )

    def forward(self, x: Tensor) -> Tensor:
        for pair in self.pairs:
            x = x + pair(x)
        return x


class VocoderStage(nn.Module):
    def __init__(self, channels: int, rate: int) -> None:
        super().__init__()
        self.up = nn.ConvTranspose1d(channels, channels // 2, 2 * rate, rate, rate // 2)
        nn.init.normal_(self.up.weight, std=(2 * channels) ** -0.5)  # Keeps the signal's level.
        self.stacks = nn.ModuleList(DilatedStack(channels // 2, kernel) for kernel in (3, 7, 11))

    def forward(self, x: Tensor) -> Tensor:
        x = self.up(F.leaky_relu(x, 0.1))
        return (self.stacks[0](x) + self.stacks[1](x) + self.stacks[2](x)) / 3


def vocoder() -> Built:
    model = nn.Sequential(
        nn.Conv1d(80, 128, 7, padding=3),
        *(VocoderStage(128 >> stage, rate) for stage, rate in enumerate((8, 8, 2, 2))),
        nn.LeakyReLU(),
        nn.Conv1d(8, 1, 7, padding=3),
        nn.Tanh(),
    )
    return trace(model, [(torch.randn(1, 80, frames),) for frames in distinct(8, 60, 200)])


# Streaming audio, with the state inside the module.


class CachedConv(nn.Module):
    """A causal convolution that remembers the end of the block before."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv1d(inputs, outputs, kernel, stride, dilation=dilation)
        self.register_buffer("past", torch.zeros(1, inputs, (kernel - 1) * dilation + 1 - stride))

    def forward(self, x: Tensor) -> Tensor:
        x = torch.cat([self.past, x], 2)
        self.past.copy_(x[:, :, -self.past.size(2) :])
        return self.conv(x)


class CachedUpsample(nn.Module):
    """A transposed convolution that carries its overlap into the next block."""

    def __init__(self, inputs: int, outputs: int, rate: int) -> None:
        super().__init__()
        self.rate = rate
        self.conv = nn.ConvTranspose1d(inputs, outputs, 2 * rate, rate, bias=False)
        nn.init.normal_(self.conv.weight, std=(2 * inputs) ** -0.5)  # Keeps the signal's level.
        self.register_buffer("overlap", torch.zeros(1, outputs, rate))

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv(x)
        y[:, :, : self.rate] += self.overlap
        self.overlap.copy_(y[:, :, -self.rate :])
        return y[:, :, : -self.rate]


class CachedResidual(nn.Module):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.wide = CachedConv(channels, channels, 3, dilation=dilation)
        self.mix = nn.Conv1d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mix(F.elu(self.wide(F.elu(x))))


def stream_codec() -> Built:
    stages = [(32, 2), (64, 4), (128, 4), (256, 4)]
    layers: list[nn.Module] = [CachedConv(1, 32, 7)]
    for width, rate in stages:
        layers += [CachedResidual(width, dilation) for dilation in (1, 3, 9)]
        layers += [nn.ELU(), CachedConv(width, 2 * width, 2 * rate, stride=rate)]
    for width, rate in reversed(stages):
        layers += [nn.ELU(), CachedUpsample(2 * width, width, rate)]
        layers += [CachedResidual(width, dilation) for dilation in (1, 3, 9)]
    layers += [nn.ELU(), CachedConv(32, 1, 7)]
    calls = [(block[None].clone(),) for block in sound(64 * 512).split(512, 1)]
    return script(nn.Sequential(*layers), calls)


class Denoiser(nn.Module):
    """Masks a spectrum with a GRU, one hop of 256 samples at a time."""

    heard: Tensor
    overlap: Tensor
    state: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(257, 400)
        self.gru = nn.GRU(400, 400, 2)
        self.mask = nn.Sequential(
            nn.Linear(400, 600), nn.ReLU(), nn.Linear(600, 600), nn.ReLU(), nn.Linear(600, 257)
        )
        self.register_buffer("window", torch.hann_window(512).sqrt())
        self.register_buffer("heard", torch.zeros(1, 256))
        self.register_buffer("overlap", torch.zeros(1, 256))
        self.register_buffer("state", torch.zeros(2, 1, 400))

    def forward(self, block: Tensor) -> Tensor:
        cleaned: List[Tensor] = []
        for hop in block.split(256, 1):
            spectrum = torch.fft.rfft(torch.cat([self.heard, hop], 1) * self.window)
            features = self.embed(torch.log(spectrum.abs().square() + 1e-6))
            features, state = self.gru(features[None], self.state)
            frame = torch.fft.irfft(spectrum * self.mask(features[0]).sigmoid()) * self.window
            cleaned.append(self.overlap + frame[:, :256])
            self.heard, self.overlap, self.state = hop.clone(), frame[:, 256:], state
        return torch.cat(cleaned, 1)


def stream_denoiser() -> Built:
    return script(Denoiser(), [(block.clone(),) for block in sound(64 * 2048).split(2048, 1)])
