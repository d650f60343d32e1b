"""Colour spaces, with the constants of the programs that the metrics must agree with."""

import numpy as np

from pcqa.jit import kernel

# Rows give Y, Cb and Cr from R, G and B.
BT709 = np.array([[0.2126, 0.7152, 0.0722], [-0.1146, -0.3854, 0.5], [0.5, -0.4542, -0.0458]])
# The MATLAB metrics share a conversion whose last weight is a slip for −0.0458.
MATLAB_BT709 = np.array([BT709[0], BT709[1], [0.5, -0.4542, -0.0468]])
SRGB_TO_XYZ = np.array(
    [
        [0.412396, 0.357583, 0.180493],
        [0.212586, 0.71517, 0.0722005],
        [0.0192972, 0.119184, 0.950497],
    ]
)
D65_WHITE = np.array([0.950456, 1.0, 1.088754])


@kernel
def ycbcr8(colors: np.ndarray) -> np.ndarray:
    """Full-range YCbCr, uint8 [N, 3], of uint8 RGB, as the MATLAB metrics compute it."""
    converted = np.empty((len(colors), 3), np.uint8)
    for i in range(len(colors)):
        for channel in range(3):
            red, green, blue = MATLAB_BT709[channel]
            value = red * colors[i, 0] + green * colors[i, 1] + blue * colors[i, 2]
            converted[i, channel] = min(int(value + (128 if channel else 0) + 0.5), 255)
    return converted


def ycocg_r(colors: np.ndarray) -> np.ndarray:
    """Reversible YCoCg, int16 [N, 3], of uint8 RGB."""
    red, green, blue = colors.astype(np.int16).T
    orange = red - blue
    middle = blue + (orange >> 1)
    return np.stack([middle + ((green - middle) >> 1), orange, green - middle], axis=1)


def cielab(colors: np.ndarray) -> np.ndarray:
    """CIELAB under D65, [N, 3], of uint8 sRGB."""
    x, y, z = (_compressed_tristimulus(colors, row) for row in range(3))
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=1)


def cielab_lightness(colors: np.ndarray) -> np.ndarray:
    """`cielab(colors)[:, 0]`, at a third of the cost."""
    return 116 * _compressed_tristimulus(colors, 1) - 16


def _compressed_tristimulus(colors: np.ndarray, row: int) -> np.ndarray:
    levels = np.arange(256) / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    red, green, blue = np.outer(SRGB_TO_XYZ[row] / D65_WHITE[row], linear)
    relative = red.take(colors[:, 0]) + green.take(colors[:, 1]) + blue.take(colors[:, 2])
    return np.where(relative > 0.008856, np.cbrt(relative), relative * (841 / 108) + 4 / 29)
