"""What the searches share: choosing seeds and targets, and saying how to repeat a failure."""

import random


def add_options(parser, targets):
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="the first; default: new")
    parser.add_argument("--only", choices=targets)


def chosen(targets, options):
    return {name: each for name, each in targets.items() if options.only in (None, name)}


def report(parser, failures, just_once):
    """Returns the exit status. `just_once` is the option that ends a search after its first seed."""
    for name, seed in failures:
        print(f"FAILED: python3 {parser.prog} --only {name} --seed {seed} {just_once}")
    return 1 if failures else 0
