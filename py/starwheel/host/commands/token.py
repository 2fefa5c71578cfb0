"""Add, list or revoke a service's tokens, or make a sign-in link.

On a stopped service's --state or --database this needs no token: the way back in after losing them all.
"""

import argparse
import sys

from starwheel.host import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")
    add = actions.add_parser("add", help="make a token, and print it for the only time")
    add.add_argument("name", metavar="NAME", help="of whoever gets it, as the audit trail will show it")
    add.add_argument("--role", required=True, choices=["operator", "viewer"])
    listing = actions.add_parser("list", help="list the tokens' names and roles")
    options.add_json(listing)
    revoke = actions.add_parser("revoke", help="end a token, and every sign-in that was made with it")
    revoke.add_argument("name", metavar="NAME")
    link = actions.add_parser("link", help="print a link that signs one browser in with your token")
    for action in (add, listing, revoke, link):
        options.add_service(action)


async def run(args: argparse.Namespace) -> None:
    from starwheel.host import terminal
    from starwheel.host.connection import connect

    async with connect(args) as service:
        if args.action == "add":
            print(await service.add_token(args.name, args.role))
            print(f"Added the {args.role} token {args.name!r}. It is not shown again.", file=sys.stderr)
        elif args.action == "revoke":
            operators = [token.name for token in await service.tokens() if token.role == "operator"]
            await service.revoke_token(args.name)
            print(f"Revoked the token {args.name!r}.")
            if operators == [args.name]:
                advice = "To add one, stop the service and use its --state or --database."
                print(f"No operator's token is left. {advice}")
        elif args.action == "link":
            print(await service.link())
        elif args.json:
            terminal.print_json(await service.tokens())
        else:
            rows = [[each.name, each.role, terminal.when(each.added)] for each in await service.tokens()]
            terminal.print_table(["NAME", "ROLE", "ADDED"], rows)
