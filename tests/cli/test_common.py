import os
import re


def test_json_has_the_common_fields(femto):
    summary = femto.json("devices", "--threads", 3)
    assert summary["threads"] == 3
    assert {"compute_seconds", "stages"} <= summary.keys()
    assert summary["device"] in [device["name"] for device in summary["devices"] if device["usable"]]


def test_threads_follow_the_affinity_mask(femto):
    one_core = {min(os.sched_getaffinity(0))}
    assert femto.json("devices", preexec_fn=lambda: os.sched_setaffinity(0, one_core))["threads"] == 1


def test_bad_usage_exits_with_2_and_a_suggestion(femto):
    assert "did you mean 'devices'" in femto.error("devcies")
    assert "did you mean '--threads'" in femto.error("devices", "--thraeds=2")
    assert "whole number" in femto.error("devices", "--threads", "two")
    assert "--threads" in femto.error("devices", "--threads", 0)
    assert "cannot be used" in femto.error("devices", "--device", "hip:99")
    assert "a command is needed" in femto.error()


def test_config_file_gives_flags_and_the_command_line_wins(femto, tmp_path):
    config = tmp_path / "run.toml"
    config.write_text("threads = 5\njson = true\n[devices]\nthreads = 6\n[other]\nanything = 1\n")
    assert '"threads": 6' in femto("devices", "--config", config).stdout
    assert femto.json("devices", "--config", config, "--threads", 2)["threads"] == 2
    config.write_text("quiet = true\ntreads = 5\n")
    assert "run.toml:2: unknown flag 'treads'" in femto.error("devices", "--config", config)
    config.write_text("threads = \n")
    assert "run.toml:1:" in femto.error("devices", "--config", config)


def test_dependencies_point_one_way(root):
    between_domains = {"hgcal": {"clue"}, "tpc": {"entropy"}, "cc": {"tensor"}}
    foundation = {"core": set(), "compute": {"core"}, "io": {"core"}}
    library = root / "src/femto"
    files = list(library.rglob("*.[ch]pp"))
    assert files
    for file in files:
        part = file.relative_to(library).parts[0]
        allowed = {part} | foundation.get(part, set(foundation) | between_domains.get(part, set()))
        for included in re.findall(r'#include "([^"]+)"', file.read_text()):
            assert included.split("/")[0] == "femto" and included.split("/")[1] in allowed, (
                f"{file}: {included}"
            )
