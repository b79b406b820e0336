"""Decoders, which give one token a call."""

from typing import Any, Tuple

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn

from families.common import Built, Call, KeysAndValues, distinct, script, trace

# Decoding, traced from transformers: the host passes the cache in and gets a longer one back.


def causal_mask(tokens: Tensor, past: KeysAndValues) -> tuple[Tensor, Tensor]:
    """Returns the positions of `tokens` and their additive mask, in a way that traces."""
    keys = past[0][0]
    seen = torch.arange(keys.size(2) + tokens.size(1))
    positions = seen[keys.size(2) :]
    hidden = seen[None, :] > positions[:, None]
    return positions, (hidden.to(keys.dtype) * torch.finfo(keys.dtype).min)[None, None]


class CausalStep(nn.Module):
    def __init__(self, model: transformers.PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor, past: KeysAndValues) -> tuple[Tensor, KeysAndValues]:
        positions, mask = causal_mask(tokens, past)
        result = self.model(
            tokens,
            past_key_values=transformers.DynamicCache.from_legacy_cache(past),
            attention_mask=mask,
            position_ids=positions[None],
            cache_position=positions,
            logits_to_keep=1,
        )
        return result.logits[:, -1], result.past_key_values.to_legacy_cache()


class WhisperStep(nn.Module):
    def __init__(self, model: transformers.WhisperForConditionalGeneration) -> None:
        super().__init__()
        self.decoder = model.model.decoder
        self.head = model.proj_out

    def forward(
        self, tokens: Tensor, past: KeysAndValues, audio: KeysAndValues
    ) -> tuple[Tensor, KeysAndValues]:
        x = self.decoder.embed_tokens(tokens)
        x = x + self.decoder.embed_positions.weight[past[0][0].size(2)]
        present = []
        for layer, (keys, values), heard in zip(self.decoder.layers, past, audio):
            attention, h = layer.self_attn, layer.self_attn_layer_norm(x)
            keys = torch.cat([keys, self.split(attention.k_proj(h))], 2)
            values = torch.cat([values, self.split(attention.v_proj(h))], 2)
            present.append((keys, values))
            x = x + self.attend(attention, h, keys, values)
            x = x + self.attend(layer.encoder_attn, layer.encoder_attn_layer_norm(x), *heard)
            x = x + layer.fc2(F.gelu(layer.fc1(layer.final_layer_norm(x))))
        return self.head(self.decoder.layer_norm(x))[:, -1], tuple(present)

    @staticmethod
    def split(x: Tensor) -> Tensor:
        return x.view(x.size(0), x.size(1), -1, 64).transpose(1, 2)

    def attend(self, attention: nn.Module, x: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        mixed = F.scaled_dot_product_attention(self.split(attention.q_proj(x)), keys, values)
        return attention.out_proj(mixed.transpose(1, 2).flatten(2))


def random_cache(layers: int, *shape: int, dtype: torch.dtype = torch.float32) -> KeysAndValues:
    return tuple(
        (torch.randn(shape, dtype=dtype), torch.randn(shape, dtype=dtype)) for _ in range(layers)
    )


def decode(step: nn.Module, count: int, tokens: Tensor, past: KeysAndValues, *rest: Any) -> Built:
    """Samples `count` tokens, and returns the traced step with the calls that this took."""
    step.eval()
    calls: list[Call] = []
    for _ in range(count):
        calls.append((tokens, past, *rest))
        logits, past = step(*calls[-1])
        tokens = logits.float().softmax(-1).multinomial(1)
    return trace(step, calls)


def gpt2_step() -> Built:
    config = transformers.GPT2Config(n_layer=4, vocab_size=16384)
    step = CausalStep(transformers.GPT2LMHeadModel(config))
    return decode(step, 40, torch.randint(16384, (1, 24)), random_cache(4, 1, 12, 0, 64))


def llama_step(dtype: torch.dtype) -> Built:
    config = transformers.LlamaConfig(
        vocab_size=16384,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=8,
        num_attention_heads=9,
        num_key_value_heads=3,
        tie_word_embeddings=True,
    )
    step = CausalStep(transformers.LlamaForCausalLM(config).to(dtype))
    return decode(
        step, 40, torch.randint(16384, (1, 48)), random_cache(8, 1, 3, 0, 64, dtype=dtype)
    )


def whisper_decoder() -> Built:
    beams = 4
    config = transformers.WhisperConfig()  # The defaults are whisper-tiny.
    step = WhisperStep(transformers.WhisperForConditionalGeneration(config))
    past, audio = random_cache(4, beams, 6, 4, 64), random_cache(4, beams, 6, 1500, 64)
    return decode(step, 24, torch.randint(config.vocab_size, (beams, 1)), past, audio)


# Decoding, scripted: the cache lives in buffers, and is written in place.


class RmsNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5) * self.weight


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


class LlamaBlock(nn.Module):
    def __init__(self, width: int, hidden: int, shared_heads: int, context: int) -> None:
        super().__init__()
        self.sizes = [width, shared_heads * 64, shared_heads * 64]
        self.group = width // 64 // shared_heads
        self.attention_norm, self.mlp_norm = RmsNorm(width), RmsNorm(width)
        self.qkv = nn.Linear(width, sum(self.sizes), bias=False)
        self.out = nn.Linear(width, width, bias=False)
        self.gate = nn.Linear(width, hidden, bias=False)
        self.up = nn.Linear(width, hidden, bias=False)
        self.down = nn.Linear(hidden, width, bias=False)
        self.register_buffer("keys", torch.zeros(1, shared_heads, context, 64))
        self.register_buffer("values", torch.zeros(1, shared_heads, context, 64))

    def forward(self, x: Tensor, start: int, cos: Tensor, sin: Tensor) -> Tensor:
        length = x.size(1)
        end = start + length
        parts = self.qkv(self.attention_norm(x)).split(self.sizes, -1)
        q, k, v = [part.view(1, length, -1, 64).transpose(1, 2) for part in parts]
        self.keys[:, :, start:end] = rotate(k, cos, sin)
        self.values[:, :, start:end] = v
        mixed = F.scaled_dot_product_attention(
            rotate(q, cos, sin),
            self.keys[:, :, :end].repeat_interleave(self.group, 1),
            self.values[:, :, :end].repeat_interleave(self.group, 1),
            is_causal=length > 1,  # Only a prompt, at the start, has several tokens.
        )
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        h = self.mlp_norm(x)
        return x + self.down(F.silu(self.gate(h)) * self.up(h))


class Llama(nn.Module):
    def __init__(self, context: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(16384, 576)
        self.blocks = nn.ModuleList(LlamaBlock(576, 1536, 3, context) for _ in range(6))
        self.norm = RmsNorm(576)
        self.head = nn.Linear(576, 16384, bias=False)
        angles = torch.outer(torch.arange(context), 10000 ** -(torch.arange(32) / 32))
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())

    def forward(self, tokens: Tensor, start: int) -> Tensor:
        end = start + tokens.size(1)
        x = self.embed(tokens)
        for block in self.blocks:
            x = block(x, start, self.cos[start:end], self.sin[start:end])
        return self.head(self.norm(x[:, -1]))


class Generate(nn.Module):
    def __init__(self, model: Llama) -> None:
        super().__init__()
        self.model = model

    def forward(self, prompt: Tensor, limit: int, stop: int) -> Tuple[Tensor, Tensor]:
        text, fresh, score = prompt, prompt, torch.zeros(1, 1)
        for _ in range(limit):
            logits = self.model(fresh, text.size(1) - fresh.size(1))
            used = logits.gather(1, text)
            logits = logits.scatter(1, text, torch.where(used < 0, used * 1.3, used / 1.3))
            best, fresh = logits.log_softmax(-1).max(-1, keepdim=True)
            text, score = torch.cat([text, fresh], 1), score + best
            if int(fresh) == stop:
                break
        return text, score


def llama_stateful() -> Built:
    calls: list[Call] = [(torch.randint(16384, (1, 384)), 0)]
    calls += [(torch.randint(16384, (1, 1)), start) for start in range(384, 431)]
    return script(Llama(context=1024), calls)


def llama_generate() -> Built:
    calls = [(torch.randint(16384, (1, length)), 10, 2) for length in distinct(8, 6, 40)]
    return script(Generate(Llama(context=256)), calls)
