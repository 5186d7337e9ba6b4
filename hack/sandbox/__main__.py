"""The command line: `up` runs a sandbox, and every other command is sent to a running one."""

import sys

from .cli import channel, commands, up
from .errors import SandboxError


def main(argv: list[str]) -> int:
    args = commands.parser().parse_args(argv)
    try:
        if args.command == "up":
            up.run(args)
        else:
            print(channel.ask(args.name, argv))
    except SandboxError as error:
        print(f"sandbox: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
