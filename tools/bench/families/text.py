"""Text encoders."""

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn
from torch.ao import quantization

from families.common import Built, Call, distinct, script, trace


class SentenceEncoder(nn.Module):
    def __init__(self, model: transformers.BertModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states = self.model(tokens, attention_mask=mask).last_hidden_state
        weights = mask[:, :, None].to(states.dtype)
        return F.normalize((states * weights).sum(1) / weights.sum(1), dim=1)


def bert(**sizes: int) -> SentenceEncoder:
    config = transformers.BertConfig(**sizes)
    return SentenceEncoder(transformers.BertModel(config, add_pooling_layer=False)).eval()


def minilm() -> SentenceEncoder:
    return bert(hidden_size=384, num_hidden_layers=6, intermediate_size=1536)


def sentences(count: int, longest: int, batch: int = 1) -> list[Call]:
    """Returns tokens and masks. Each batch is padded to its longest sentence."""
    calls: list[Call] = []
    for width in distinct(count, 5, longest):
        lengths = torch.randint(3, width + 1, (batch, 1))
        lengths[0] = width
        mask = (torch.arange(width) < lengths).long()
        calls.append((torch.randint(1000, 30000, (batch, width)) * mask, mask))
    return calls


def text_encoder(dtype: torch.dtype, count: int, longest: int, batch: int = 1) -> Built:
    return trace(minilm().to(dtype), sentences(count, longest, batch))


def bert_int8() -> Built:
    model = quantization.quantize_dynamic(bert(), {nn.Linear}, torch.qint8)
    return trace(model, sentences(16, 64))


class PaddedEncoder(nn.Module):
    """Wraps nn.TransformerEncoder, whose fast path skips the padding."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(30000, 256)
        layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 4)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states = self.encoder(self.embed(tokens), src_key_padding_mask=mask == 0)
        return (states * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)


def text_padded() -> Built:
    return script(PaddedEncoder(), sentences(8, 128, batch=16))
