"""A certificate authority for one test."""

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa


class Authority:
    def __init__(self, folder, name):
        self._folder, self._name = folder, _named(name)
        self._key = rsa.generate_private_key(65537, 2048)
        # As many hospitals' own are: with no key usage and no key identifiers, which Python 3.13 asks for by default.
        self.file = self._write(name, self._key, [x509.BasicConstraints(ca=True, path_length=None)])

    def issue(self, name, address="127.0.0.1"):
        """The paths of a certificate and of its key."""
        key, path = rsa.generate_private_key(65537, 2048), self._folder / f"{name}.key"
        plain = serialization.NoEncryption()
        path.write_bytes(key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, plain))
        path.chmod(0o600)
        return self._write(
            name, key, [x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])]
        ), str(path)

    def _write(self, name, key, extensions):
        now, day = datetime.now(UTC), timedelta(1)
        builder = x509.CertificateBuilder(
            self._name, _named(name), key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        path = self._folder / f"{name}.pem"
        path.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
        return str(path)


def _named(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
