"""What a token is. Apart from `access`, so that a command need not import the scheduler to know."""

import re
import secrets
from dataclasses import dataclass
from typing import Literal

Role = Literal["operator", "viewer"]

#: The prefix lets a scanner for leaked secrets know one.
TOKEN = re.compile("sw_[0-9a-f]{64}")


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    role: Role
    added: int


def new_secret() -> str:
    return f"sw_{secrets.token_hex(32)}"
