"""python3 serve.py bench [SECTION ...] [--chart FILE]. Run it on a machine that is otherwise idle."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

from bench import calls, footprint, importing, lateness, payouts, profile, service, startup
from bench.chart import draw
from bench.lab import Lab
from support import tools

SECTIONS = {
    "hidden": lateness.hidden,
    "burst": lateness.burst,
    "visible": lateness.visible,
    "profile": profile.profile,
    "import": importing.importing,
    "firefox": lateness.firefox,
    "wire": calls.wire,
    "volley": calls.volley,
    "channels": calls.channels,
    "payout": payouts.payout,
    "growth": payouts.growth,
    "load": startup.load,
    "failover": startup.failover,
    "idle": footprint.idle,
    "memory": footprint.memory,
    "wheel": footprint.wheel,
    "steady": service.steady,
    "crowd": service.crowd,
    "sends": service.sends,
    "footprint": service.footprint,
    "history": service.history,
    "takeover": service.takeover,
}

parser = argparse.ArgumentParser(prog="serve.py bench", description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}")
parser.add_argument("--chart", type=Path, help="write the hidden-tab lateness as SVG")
args = parser.parse_args()
if unknown := set(args.sections) - SECTIONS.keys():
    parser.error(f"no section {min(unknown)!r}")

tools.prepare()
print(f"{platform.platform()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
    for name in args.sections or SECTIONS:
        print(f"\n## {SECTIONS[name].__doc__}\n", flush=True)
        SECTIONS[name](lab)
    if args.chart:
        args.chart.write_text(draw(lab.curves), encoding="utf-8")
    print(f"\n{lab.met} targets met, {lab.missed} missed")
    sys.exit(bool(lab.missed))
