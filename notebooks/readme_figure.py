"""Draw the README's figure, docs/figure.png."""

from pathlib import Path

import interlock
from interlock.report.style import canvas, save, styled
from PIL import Image

TARGET = Path(__file__).parents[1] / "docs" / "figure.png"


@styled
def draw():
    figure, (tracks, ridge) = canvas(1, 2, size=(9.5, 3.4), width_ratios=(3, 2))
    interlock.plot_run_tracks(interlock.simulate("full-loop", seed=1, replicates=20), tracks)
    tracks.set_title("The tail halves long before the benchmark turns")
    interlock.plot_ridge(interlock.study(seed=1), ax=ridge)
    ridge.set_title("These data fix only the product w_H·g₀")
    ridge.legend(loc="lower left", frameon=True, framealpha=1, edgecolor="none")
    return figure


if __name__ == "__main__":
    save(draw(), TARGET, dpi=130)
    Image.open(TARGET).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(TARGET)
