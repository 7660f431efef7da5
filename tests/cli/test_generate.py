import gzip
import json
import os
import platform
import re
import resource
import shutil
import signal
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

QUICK = ("--accuracy", 0.02, "--overweight", 0.02)
SANITIZED = "sanitize" in os.environ.get("FEMTO", "")


def events_in(file):
    return file.read_text().split("<event>")[1:]


def test_the_file_and_the_summary_agree(femto, tmp_path):
    done = femto(
        "generate", "p p > t t~ # <&>", "--events", 777, "-o", "a.lhe.gz", "--json", "--set", "MT=170"
    )
    summary = json.loads(done.stdout)
    assert "the width of t is set to zero" in done.stderr
    file = ElementTree.fromstring(gzip.decompress((tmp_path / "a.lhe.gz").read_bytes()))
    weights = [float(event.text.split()[2]) for event in file.iter("event")]
    assert len(weights) == summary["events"] == 777 < summary["points_tried"]
    assert weights == pytest.approx([summary["cross_section_pb"]] * 777, rel=1e-7)
    assert float(file.find("init").text.split()[11]) == pytest.approx(summary["error_pb"], rel=1e-7)
    assert "p p > t t~ # <&>" in file.find("header/femtoProcesses").text

    # The header's cards give the same events again.
    (tmp_path / "run.dat").write_text(file.find("header/femtoRunCard").text)
    (tmp_path / "param.dat").write_text(file.find("header/slha").text)
    femto(
        "generate", "p p > t t~ # <&>", "--run-card", "run.dat", "--param-card", "param.dat", "-o", "b.lhe.gz"
    )
    assert (tmp_path / "a.lhe.gz").read_bytes() == (tmp_path / "b.lhe.gz").read_bytes()


def test_events_depend_on_the_seed_alone(femto, tmp_path):
    def run(name, *args):
        femto("generate", "p p > e+ e- j", *QUICK, "--events", 3000, "--seed", 5, "-o", name, *args)
        return tmp_path / name

    one = run("1.lhe", "--threads", 1, "--gridpack", "pack")
    for threads in (2, 7):
        assert run("n.lhe", "--threads", threads).read_bytes() == one.read_bytes()
    assert events_in(run("few.lhe", "--events", 100))[:99] == events_in(one)[:99]
    assert not set(events_in(run("other.lhe", "--seed", 6))) & set(events_in(one))
    femto("generate", "--from", "pack", "--events", 3000, "--seed", 5, "-o", "packed.lhe")
    assert (tmp_path / "packed.lhe").read_bytes() == one.read_bytes()


@pytest.mark.skipif(SANITIZED, reason="the address sanitizer holds on to freed memory")
def test_memory_is_flat_in_the_number_of_events(femto):
    def peak_megabytes(events):
        arguments = [
            "generate",
            "p p > t t~",
            "--device",
            "cpu",
            "--threads",
            "2",
            "-n",
            events,
            "-o",
            "/dev/null",
        ]
        _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, femto.program, [femto.program, *arguments]), 0)
        assert status == 0
        return usage.ru_maxrss / 1024

    assert peak_megabytes("1e6") < min(500, peak_megabytes("1e5") + 20)


def test_a_pdf_weight_is_a_run_with_that_pdf(femto, reference, tmp_path):
    grids = [reference / "generate/pdf" / name for name in ("NNPDF23_lo_as_0130_qed", "NNPDF31_lo_as_0130")]
    pair = tmp_path / "pair"
    pair.mkdir()
    info = next(grids[0].glob("*.info")).read_text()
    (pair / "pair.info").write_text(re.sub(r"NumMembers:.*", "NumMembers: 2", info))
    for member, grid in enumerate(grids):
        shutil.copy(next(grid.glob("*_0000.dat")), pair / f"pair_000{member}.dat")

    def run(member, *args):
        arguments = (
            "generate",
            "p p > t t~",
            "--set",
            "ebeam=3500",
            "--seed",
            1,
            "--set",
            f"pdlabel=pair/{member}",
            *args,
        )
        return femto.json(*arguments, env=os.environ | {"LHAPDF_DATA_PATH": str(tmp_path)})[
            "cross_section_pb"
        ]

    central, other = run(0, "--set", "use_syst=T", "-o", "a.lhe"), run(1)
    events = ElementTree.parse(tmp_path / "a.lhe").iter("rwgt")
    weights = [float(event[-1].text) for event in events]
    assert abs(other / central - 1) > 0.03
    assert sum(weights) / len(weights) == pytest.approx(other, rel=0.008)


def test_cards_equal_flags(femto, root, tmp_path):
    data = root / "tests/data/generate"
    (tmp_path / "proc.dat").write_text(
        "set group_subprocesses Auto\nimport model sm\ndefine lep = e+ \\\ne-\n"
        "generate p p > lep lep  # Drell-Yan\n"
        "output dy\nlaunch\nshower=OFF\nset run_card mmll = 50\nset use_syst F\nset mass 23 92\n0\n"
    )
    cards = (
        "--run-card",
        data / "run_card.dat",
        "--param-card",
        data / "param_card.dat",
        "--proc-card",
        "proc.dat",
    )
    done = femto("generate", *cards, "--seed", 1, *QUICK, "--json")
    assert "no effect in femto: group_subprocesses" in done.stderr
    flags = femto.json(
        "generate",
        "p p > e- e+",
        "--set",
        "mmll=50",
        "--set",
        "mz=92",
        "--set",
        "wz=2.441404",
        "--seed",
        1,
        *QUICK,
    )
    assert json.loads(done.stdout)["cross_section_pb"] == flags["cross_section_pb"]


@pytest.mark.parametrize(
    ("card", "process", "settings"),
    [
        (
            "set lhc 14; set fixed_scale 50",
            "p p > z",
            "ebeam=7000 fixed_ren_scale=T fixed_fac_scale=T dsqrt_q2fact=50",
        ),
        ("set ilc 250; set no_parton_cut", "e+ e- > mu+ mu-", "ebeam=125 ptl=0 etal=-1 drll=0"),
        ("set ptl 50; set ptl default; set mass mz 90; exit; set mz 80", "p p > e+ e-", "mz=90 wz=2.441404"),
        ("set width all auto", "p p > e+ e-", "wz=auto ww=auto wt=auto wh=auto"),
        ("compute_widths z; launch; 1; set keep_log all; print_results", "p p > e+ e-", "wz=auto"),
        ("import model sm-no_b_mass; import model sm", "p p > z", "mb=4.7"),
        ("import model sm-lepton_masses", "mu+ mu- > z h", "mm=0.10566"),
        ("set fixed_fac_scale1 F; set fixed_fac_scale T", "p p > t t~", "fixed_fac_scale=T"),
    ],
)
def test_commands_equal_settings(femto, tmp_path, card, process, settings):
    (tmp_path / "card").write_text(card.replace("; ", "\n"))

    def cross_section(*args):
        return femto.json("generate", process, "--seed", 1, *QUICK, *args)["cross_section_pb"]

    flags = [word for setting in settings.split() for word in ("--set", setting)]
    assert cross_section("--proc-card", "card") == cross_section(*flags)


def test_a_restriction_outlasts_a_parameter_card(femto, root, tmp_path):
    shutil.copy(root / "tests/data/generate/param_card.dat", tmp_path / "parameters")
    (tmp_path / "card").write_text("import model sm-no_b_mass\ngenerate b b~ > h\nlaunch\nparameters\n")
    assert "diagram" in femto.error("generate", "--proc-card", "card", "--param-card", "parameters")


def test_cuts_on_the_whole_event_see_decay_products_and_missing_jets(femto):
    def processes(*args):
        return [
            p["cross_section_pb"] for p in femto.json("generate", *args, "--seed", 1, *QUICK)["processes"]
        ]

    decayed = ("u d~ > w+ g, w+ > e+ ve", "--set", "misset=100")
    no_lepton_cuts = ("--set", "cut_decays=T", "--set", "ptl=0", "--set", "etal=-1", "--set", "drjl=0")
    unmatched = ("--set", "ickkw=0", "--set", "dynamical_scale_choice=3")
    assert processes(*decayed) == processes(*decayed, *no_lepton_cuts)
    assert processes("p p > z", "p p > z j", "--set", "htjmin=300", *unmatched) == [
        0,
        pytest.approx(10.3, rel=0.06),
    ]


@pytest.mark.parametrize(
    ("flag", "text", "cause"),
    [
        ("--run-card", "20 = ptj\n2 = ickkw\n", "card:2: ickkw = '2': "),
        ("--run-card", "20,5 = ptj\n", "card:1: ptj = '20,5': it needs a number"),
        ("--run-card", '<LesHouchesEvents version="3.0">\n', "card:1: this is an event file"),
        ("--proc-card", "set mh scan:[100,\n", "card:1: mh"),
        ("--proc-card", "generate p p > z\noutput z\ngenerate p p > w+\n", "card:3: a second process"),
        ("--param-card", "BLOCK MASS\n 6 -1\n", "card:2: -1 is outside"),
        ("--param-card", "BLOCK MASS\n 6\n", "card:2: expected a code and a value"),
        ("--param-card", "BLOCK NMIX\n 1 1 0.9\n", "card:2: block 'nmix'"),
        ("--proc-card", "set default_unset_couplings 0\n", "card:1: femto cannot honour"),
        ("--proc-card", "import model absent\n", "card:1: the model 'absent' is not found"),
        ("--proc-card", "\ngenerate p p > tt\n", "card:2: process 'p p > tt': unknown particle"),
    ],
)
def test_a_bad_card_is_named_by_its_line(femto, tmp_path, flag, text, cause):
    (tmp_path / "card").write_text(text)
    assert cause in femto.error("generate", "p p > t t~", flag, "card", "-o", "a.lhe")


@pytest.mark.parametrize(
    ("process", "setting", "cause"),
    [
        ("p p > t t~", "pjt=3", "did you mean 'ptj'"),
        ("p p > t t~ j j j j j j", "ptj=30", "over 8 gluons and quark lines"),
        ("e+ e- > t t~", "ebeam=100", "200 GeV, is below its threshold of 346 GeV"),
        ("p p > t t~ j", "ptj=7000", "below its threshold"),
        ("p p > t t~ j", "ptjmax=10", "ptjmax = 10 leaves no room above ptj"),
        ("p p > z j", "ptj2min=100", "lacks the particles that ptj2min asks for"),
        ("g g > t t~ g", "ptj=0", "cuts ptj"),
        ("u g > e+ e- u", "drll=0", "cuts drll, mmll"),
        ("e+ e- > mu+ mu- a", "pta=0", "cuts pta"),
        ("p p > e+ e-", "wz=0", "z can be on shell in it but has no width"),
        ("e- p > e- j", "ebeam2=0.938", "fixed target"),
        ("p p > z", "dynamical_scale_choice=1", "has no pT"),
        ("p p > t t~", "pt_max_pdg={6: 0}", "pt_max_pdg = 0 leaves no room"),
        ("e+ e- > z h, h > a a", "ebeam=125", "the decay 'h > a a' has no tree-level diagram"),
        ("p p > t t~", "lhaid=123", "cannot find the PDF set '123'"),
        ("e+ e- > t t~", "lpp=1", "has no e+"),
    ],
)
def test_impossible_requests_name_their_cause(femto, process, setting, cause):
    assert cause in femto.error("generate", process, "--set", setting, "-o", "a.lhe")


def test_a_full_disk_leaves_no_file(femto):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    message = femto.error("generate", "e+ e- > mu+ mu-", "-o", "a.lhe", status=1, preexec_fn=limit_file_size)
    assert "cannot write a.lhe" in message
    assert "No space left" in femto.error("generate", "e+ e- > mu+ mu-", "-o", "/dev/full", status=1)


def test_ctrl_c_leaves_no_file(femto, tmp_path):
    arguments = [femto.program, "generate", "g g > t t~", "--seed", "1", "--events", "1e9", "-o", "a.lhe"]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert "width" in process.stderr.readline()  # the output is open by now
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.stderr.read()
    assert process.returncode == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user on x86"
)
@pytest.mark.skipif(SANITIZED, reason="the address sanitizer does not run under qemu")
@pytest.mark.parametrize(
    ("cpu", "plugin", "missing"), [("Haswell", "avx2", "avx512"), ("Nehalem", "baseline", "avx2")]
)
def test_an_older_cpu_gets_the_plugin_that_it_can_run(femto, root, cpu, plugin, missing):
    emulated = ["qemu-x86_64", "-cpu", cpu, femto.program]
    points = root / "tests/data/generate/me/gg_ttg.txt"
    printed = subprocess.check_output(
        [*emulated, "amplitude", "g g > t t~ g", "--set=wt=0", "--momenta", points]
    )
    expected = [line.split()[-1] for line in points.read_text().splitlines() if not line.startswith("#")]
    assert list(map(float, printed.split())) == pytest.approx(list(map(float, expected)), rel=1e-10)
    command = [*emulated, "generate", "e+ e- > mu+ mu-", "--json", "--seed", "1"]
    summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert summary["device"] == plugin
    if plugin == "baseline":  # QEMU 7.2 ignores the indices of an AVX2 gather if they are in register 4
        assert summary["cross_section_pb"] == pytest.approx(0.1042619, abs=4 * summary["error_pb"])
    refused = subprocess.run([*command, "--device", missing], capture_output=True, text=True)
    assert refused.returncode == 2 and "this CPU lacks the instructions" in refused.stderr
