"""Fourier transforms, their old spellings on pairs of reals, and recursive filters."""

import torch
from authoring import case, floats, ints, printed, strided, uniform

REAL = floats(3, 4, 6)
COMPLEX = floats(3, 4, 5, dtype=torch.complex64)
PAIRS = torch.view_as_real(COMPLEX).clone()
SIGNAL = floats(2, 50)
WINDOW = torch.hann_window(12)

TRANSFORMS = [
    *[
        case(
            "y = torch.fft.rfft(x); y, torch.fft.irfft(y, x.size(0)), torch.fft.ifft(x)",
            x=floats(n),
        )
        for n in (1, 2, 3, 8, 15, 49, 67, 134)
    ],
    *[
        case(
            f"torch.fft.{name}(x, 7, 1, norm), torch.fft.{name}(x, 4, norm=norm)",
            x=x[:2],
            norm=norm,
        )
        for name, x, norm in (
            ("fft", COMPLEX, "ortho"),
            ("ifft", strided(COMPLEX[0]), "forward"),
            ("rfft", REAL.double(), "forward"),
            ("irfft", COMPLEX.cdouble(), "backward"),
            ("hfft", COMPLEX, "ortho"),
            ("ihfft", REAL, "backward"),
            ("fft", ints(2, 3, 3), "backward"),
        )
    ],
    *[
        case(
            f"torch.fft.{name}2(x), torch.fft.{name}n(x), "
            f"torch.fft.{name}n(x, [3, 4], [2, 0], 'ortho')",
            x=x[:2, :3],
            any_layout=True,
        )
        for name, x in (
            ("fft", REAL),
            ("ifft", COMPLEX),
            ("rfft", REAL),
            ("irfft", COMPLEX),
            ("hfft", COMPLEX),
            ("ihfft", REAL),
        )
    ],
    case("torch.fft.rfft2(x), torch.fft.irfft2(z), torch.fft.fft2(z)", x=REAL, z=COMPLEX),
    case("torch.fft.fftshift(x), torch.fft.ifftshift(x, [1])", x=ints(4, 5)),
    case(
        "torch.fft.fftfreq(n, 0.5), torch.fft.rfftfreq(n + 1, dtype=torch.float64)",
        n=5,
        cpu_only=True,
    ),
    case("torch.fft.rfft(x)", x=COMPLEX, error="real"),
    case("torch.fft.fft(x, 0)", x=REAL, error="number of points"),
    case("torch.fft.fft(x, norm='none')", x=REAL, error="norm"),
]


def on_pairs(transform):
    return lambda pairs: transform(torch.view_as_complex(pairs))


OLD_TRANSFORMS = [
    printed(
        "torch.rfft(x, 2, False, True)",
        x=REAL,
        answer=lambda x: torch.view_as_real(torch.fft.rfft2(x)),
    ),
    printed(
        "torch.rfft(x, 1, True, False)",
        x=REAL,
        answer=lambda x: torch.view_as_real(torch.fft.fft(x, norm="ortho")),
    ),
    printed("torch.irfft(x, 2, False, True, [4, 8])", x=PAIRS, answer=on_pairs(torch.fft.irfft2)),
    printed(
        "torch.fft(x, 1, False)",
        x=PAIRS,
        answer=on_pairs(lambda z: torch.view_as_real(torch.fft.fft(z))),
    ),
    printed(
        "torch.ifft(x, 2, True)",
        x=PAIRS,
        answer=on_pairs(lambda z: torch.view_as_real(torch.fft.ifft2(z, norm="ortho"))),
    ),
]

SPECTRUM = torch.stft(SIGNAL, 12, 4, window=WINDOW, return_complex=True)
SHORT_TIME = [
    case("torch.stft(x, 12, 4, window=w, return_complex=True)", x=SIGNAL, w=WINDOW),
    case(
        "torch.stft(x, 16, None, 12, w, False, 'reflect', True, False, True)",
        x=SIGNAL[0].double(),
        w=WINDOW.double(),
    ),
    case("torch.stft(x, 9, 7, return_complex=False)", x=SIGNAL),
    case("torch.stft(x, 8, 8)", x=floats(20, dtype=torch.complex64)),
    printed(
        'torch.stft(x, 12, 9, None, w, True, "reflect", False, None, True)', x=SIGNAL, w=WINDOW
    ),
    printed(
        "torch.stft(x, 12, 6, 12, w, False, True)",
        x=SIGNAL,
        w=WINDOW,
        answer=lambda x, w: torch.stft(x, 12, 6, window=w, center=False, return_complex=False),
    ),
    case("torch.stft(x, 64, center=False, return_complex=True)", x=SIGNAL, error="n_fft"),
    case(
        "torch.istft(z, 12, 4, window=w), "
        "torch.istft(z[0], 12, 4, window=w, normalized=True, length=53)",
        z=SPECTRUM,
        w=WINDOW,
    ),
    case(
        "torch.istft(z, 7, 2, window=w, return_complex=True)",
        z=SPECTRUM,
        w=torch.complex(uniform(7) + 1, uniform(7)),
    ),
    case("torch.istft(z, 7, 3, 5, center=True, onesided=False, return_complex=True)", z=SPECTRUM),
    case(
        "torch.istft(z, 12, 4, window=w, center=False)",
        z=SPECTRUM,
        w=WINDOW,
        error="add up to zero",
    ),
    printed(
        "torch.istft(z, 12, 4, 12, w, True, False, True, None)",
        z=torch.view_as_real(SPECTRUM).contiguous(),
        w=WINDOW,
        answer=lambda z, w: torch.istft(torch.view_as_complex(z), 12, 4, window=w),
    ),
]


def filtered(x, a, b):
    """Solves a * y = b * x, where * is convolution, as a triangular system."""
    lags = torch.arange(x.size(-1))[:, None] - torch.arange(x.size(-1))
    is_tap = (lags >= 0) & (lags < a.size(-1))
    poles, zeros = (c[..., lags.clamp(0, a.size(-1) - 1)] * is_tap for c in (a, b))
    return torch.linalg.solve(poles, zeros @ x[..., None])[..., 0].contiguous()


FILTERS = [
    printed(
        "ops.torchaudio._lfilter(x, a, b)",
        x=floats(3, 2, 9),
        a=uniform(*sizes, 3) + torch.tensor([1, 0, 0]),
        b=floats(*sizes, 3),
        answer=filtered,
    )
    for sizes in ((), (2,))
]

CASES = TRANSFORMS + OLD_TRANSFORMS + SHORT_TIME + FILTERS
