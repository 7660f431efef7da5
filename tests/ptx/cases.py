"""What the PTX run runs. Between them, the cases must launch every kernel of the cuda plug-in.

The interpreter does about a hundred million instructions a second, so a case needs a small input.
"""

import re

# Single precision sets this. A GPU's exp and log differ from a CPU's by rounding, and so do some sums.
TOLERANCE = 1e-5
NOT_A_RESULT = re.compile("device|second|stages|bytes|gflops")
NUMBER = re.compile(r"([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)")

# Tests that run on every device: a program of tests/, and a pattern for its --gtest_filter. They check their
# results as they do on a CPU.
TESTS = [
    ("compute", "Algorithms.*"),
    ("compute", "Kernels.Lane*"),
    ("compute", "Kernels.Atomics*"),
    ("compute", "Kernels.Groups*"),
    ("compute", "Convoys.*"),
    ("entropy", "Rans.*"),
    ("clue", "Clue.MatchesBruteForce"),
    ("clue", "Clue.OnTheDevice*"),
    ("hgcal", "Hgcal.UnknownChannelsAreNamed"),
    ("hgcal", "Hgcal.NoHitsGiveNoClusters"),
    ("hgcal", "Hgcal.CalibratedHits*"),
    ("hgcal", "Clue3d.*"),
    ("pflow", "ParticleFlow.*MatchThePlainVersion"),
    ("pflow", "ParticleFlow.FewSeeds*"),
    ("pflow", "ParticleFlow.BitsDoNotDepend*"),
    ("tpc", "TpcClusters.*"),
    ("tpc", "TpcTracks.RecoverIdealHelices"),
    ("tpc", "TpcTracks.JoinTheHalfTurnsOfLoopers"),
    ("tpc", "TpcTracks.DropTheGhostsOfWideRows"),
    ("tpc", "TpcTracks.UndoDistortions*"),
    ("tpc", "TpcTracks.CopeWithNothingAndNonsense"),
    ("tpc", "Compression.RandomClusters*"),
    ("tpc", "Compression.AStoredFile*"),
    ("tpc", "Compression.Rejection*"),
    ("tensor", "Contraction.RandomCasesMatchANaiveSum"),
    ("tensor", "Contraction.SpecialShapes"),
    ("tensor", "Contraction.Ttgt*"),
    ("tensor", "Batches.Of*"),
    ("tensor", "BlockSparse.CoupledClusterTerms*"),
    ("tensor", "PackedBlocks.*"),
    ("cc", "CoupledCluster.IsExactForTwoParticles"),
    ("cc", "CoupledScheme.ANeutronLess*"),
    ("cc", "CoupledScheme.TwoNeutronsHave*"),
    ("generate", "Amplitudes.AgreeWithMadGraph"),
    ("generate", "AnyModel.AgreesWithMadGraph"),
    ("generate", "Amplitudes.AreTheSameByPointsAndByGroups"),
    ("generate", "Amplitudes.CheckPoints*"),
    ("generate", "WholeEvents.AGridpackGives*"),
    ("generate", "OrderedEvents.*"),
    ("generate", "OrderedAmplitudes.OfGluons*"),
    ("generate", "Generators.APointIsRetraced*"),
    ("generate", "CutKernel.*"),
    ("generate", "Pdf*"),
    ("generate", "ClusteringScales.AreMadGraphsInEveryEvent"),
]

# Commands, which run from the repository's root with {out} as a folder for their files. The last of a case
# runs on the interpreter and on the CPU, and both must give the same summary and the same output. Those
# before it make its input, on the CPU.
COMMANDS = {
    "two peaks": ["tpc clusterize tests/data/tpc/two_peaks.csv -o {out}/a.csv"],
    "hgcal": [
        "hgcal simulate --pileup 0 --events 1 --no-noise -o {out}/hits.csv",
        "hgcal reconstruct {out}/hits.csv --conditions tests/ptx/channel_factors.toml -o {out}/a.csv",
    ],
    "floats": ["contract ik,kj->ij --random i=40,j=70,k=30 --type float32 -o {out}/a.npy"],
    "matter": ["cc matter --particles 14 --density 0.08 --n2max 2"],
    "molecule": ["cc fcidump examples/cc/h4.fcidump --triples"],
    "molecule in the m-scheme": ["cc fcidump examples/cc/h4.fcidump --triples --scheme m"],
    "warm-up": ["generate 'p p > t t~' --accuracy 0.1 --overweight 0.1 --seed 1"],
    "matching": [
        "generate --proc-card examples/generate/z_jets.mg5 --accuracy 0.1 --seed 1 --gridpack {out}/pack",
        "generate --from {out}/pack --events 5 --seed 2 -o {out}/a.lhe",
    ],
    "screening": [
        "generate 'u u~ > e+ e- g g g' --set sampler=channels --accuracy 0.3 --overweight 0.5 --seed 1"
        " --gridpack {out}/pack",
        "generate --from {out}/pack --events 1 --seed 2 -o {out}/a.lhe",
    ],
    "radiating beams and a frame": [
        "generate 'e+ e- > z{0} h' --set ebeam=125 --set pdlabel=isronlyll --set me_frame=3 --accuracy 0.1"
        " --overweight 0.1 --seed 1"
    ],
    "decays": [
        "generate --cards examples/generate/tops --accuracy 0.1 --seed 1 --gridpack {out}/pack",
        "generate --from {out}/pack --events 5 --seed 2 -o {out}/a.lhe",
    ],
}

# Kernels that no case launches, each with the reason.
NEVER_LAUNCHED = {
    "entropy::TakeSample<unsigned char>": "Nothing launches it, since bytes have a fixed alphabet.",
}
