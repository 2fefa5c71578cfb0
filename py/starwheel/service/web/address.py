"""Where the service listens, and the names by which it may be reached."""

import errno
import re
import socket
import ssl
from dataclasses import dataclass
from hashlib import sha256
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from yarl import URL

from starwheel.errors import Refused
from starwheel.service.state_folder import Contact

_CERTIFICATE = re.compile("-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)


@dataclass(frozen=True)
class Tls:
    context: ssl.SSLContext
    fingerprint: str

    @classmethod
    def load(cls, certificate: Path, key: Path) -> "Tls":
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(certificate, key, password="")  # Or OpenSSL would ask at the terminal.
            own = _CERTIFICATE.findall(certificate.read_text("latin-1"))[0]
        except (ssl.SSLError, IndexError):
            wanted = "a certificate and its key, in PEM and with no password"
            raise Refused(f"{certificate} and {key} are not {wanted}.") from None
        except OSError as error:
            raise Refused(f"Cannot read {certificate} or {key}: {error.strerror}.") from None
        return cls(context, sha256(ssl.PEM_cert_to_DER_cert(own)).hexdigest())


def read_origin(text: str, option: str) -> URL:
    try:
        url = URL(text)
        if url.scheme in ("http", "https") and url.host and url.path_qs == "/" and not url.user:
            return url.origin()
    except ValueError:
        pass
    raise Refused(f"{option} takes an address with no path, such as https://starwheel.example.org.")


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _as_ip(host)) and address.is_loopback)


@dataclass(frozen=True)
class Peer:
    """How a standby reaches the leader."""

    machine: str
    origin: str  # Of its own page.
    direct: Contact
    public: str = ""

    def contact_from(self, machine: str, origin: str) -> Contact | None:
        """For a standby with that page. Its requests carry tokens, which leave a machine only under TLS."""
        is_local = is_loopback(URL(self.direct.url).host or "")
        if machine == self.machine if is_local else self.direct.fingerprint:
            return self.direct
        # A proxy that they share could hand the request back.
        return Contact(self.public) if self.public not in ("", origin) else None


@dataclass(frozen=True)
class Address:
    listen: IPv4Address | IPv6Address
    port: int
    tls: Tls | None = None
    public: URL | None = None
    shared_as: str = ""  # Names the state, if other services have it too.

    def __post_init__(self) -> None:
        if self.public and self.public.scheme != "https":
            raise Refused("--public-url must start with https://, since tokens travel to it.")
        if not (self.listen.is_loopback or self.is_https):
            raise Refused(
                f"Listening on {self.listen} would let tokens travel unencrypted. Add --tls-cert and "
                "--tls-key, or --public-url https://… with the address of a proxy that has TLS."
            )

    @property
    def is_https(self) -> bool:
        return bool(self.tls or self.public)

    @property
    def url(self) -> URL:
        """For browsers."""
        return self.public or self._direct

    @property
    def contact(self) -> Contact:
        if self.tls:
            return Contact(str(self._direct), self.tls.fingerprint)
        return Contact(str(self._direct if is_loopback(self._direct.host or "") else self.url))

    @property
    def cookie(self) -> str:
        """Browsers share cookies between ports."""
        return f"starwheel-{self.shared_as or self.url.port}"

    def as_peer(self, own_address: str) -> Peer:
        """`own_address` is this machine's, as the database sees it."""
        own = _as_ip(own_address)
        is_heard_there = self.listen.is_unspecified and own and own.version == self.listen.version
        url = self._direct.with_host(own_address) if self.tls and is_heard_there else self._direct
        direct = Contact(str(url), self.tls.fingerprint if self.tls else "")
        return Peer(socket.gethostname(), str(self.url), direct, str(self.public or ""))

    @property
    def _direct(self) -> URL:
        loopback = "127.0.0.1" if self.listen.version == 4 else "::1"
        host = loopback if self.listen.is_unspecified else str(self.listen)
        return URL.build(scheme="https" if self.tls else "http", host=host, port=self.port)

    def take(self) -> socket.socket:
        family = socket.AF_INET if self.listen.version == 4 else socket.AF_INET6
        try:
            return socket.create_server((str(self.listen), self.port), family=family, backlog=1024)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise Refused(f"Port {self.port} is in use. Free it, or pass --port.") from None
            raise Refused(f"Cannot listen on {self.listen}, port {self.port}: {error.strerror}.") from None

    def answers_to(self, host: str) -> bool:
        """Any other name may be a stranger's that was pointed here (DNS rebinding). TLS rules that out."""
        if not (name := _name_in(host)):
            return False
        if name == "localhost" or _as_ip(name):
            return True
        return name == self.public.raw_host if self.public else bool(self.tls)

    def is_own_page(self, origin: str, host: str) -> bool:
        if origin == str(self.url):
            return True
        through_proxy = self.public and _name_in(host) == self.public.raw_host
        return not through_proxy and origin == f"{self._direct.scheme}://{host.lower()}"


def _name_in(host: str) -> str:
    parts = _HOST.fullmatch(host.lower())
    return parts[1] or parts[2] if parts else ""


def _as_ip(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None
