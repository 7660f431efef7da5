"""Makes the pictures of this folder: scripts/python docs/images/make.py"""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import femto


def save(figure: Figure, name: str) -> None:
    """With a palette, which takes a third of the bytes."""
    figure.savefig(full := io.BytesIO(), dpi=100)
    small = Image.open(full).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    small.save(Path(__file__).parent / name, optimize=True)


save(
    femto.plot.distributions(femto.generate("p p > t t~ j", events=50_000, seed=1, use_syst=True)),
    "events.png",
)

calorimeter = femto.Hgcal()
save(femto.plot.hgcal(calorimeter.reconstruct(calorimeter.simulate(pileup=20)).hits), "hgcal.png")
clusters = calorimeter.reconstruct(calorimeter.simulate(pileup=10, particles=8)).clusters
save(femto.plot.showers(clusters, calorimeter.showers(clusters).labels.trackster), "showers.png")

chamber = femto.Tpc()
digits = chamber.simulate(20, dndeta=200, rate=10, deposits=0).digits
save(femto.plot.dedx(chamber.track(chamber.clusterize(digits)).tracks), "dedx.png")
save(femto.plot.tpc(femto.Tpc().simulate(dndeta=35, seed=2).digits), "tpc.png")

matter = femto.CoupledCluster(triples=True).equation_of_state(14, np.linspace(0.02, 0.2, 10), n2max=4)
save(femto.plot.equation_of_state(matter), "matter.png")
