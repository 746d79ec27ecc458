"""TLS 1.2 or later, always with the other side's certificate checked."""

import ssl

from cadx.domain.archive import Archive
from cadx.domain.errors import ArchiveError


def tls_context(archive: Archive, purpose: ssl.Purpose) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(purpose, cafile=archive.ca_file or None)
        context.verify_mode = ssl.CERT_REQUIRED
        # Not Python's defaults, which change with its version. Since 3.13 they insist on extensions that a hospital's
        # own authority often lacks. Any certificate that the site chose to trust may end a chain.
        context.verify_flags = ssl.VERIFY_X509_TRUSTED_FIRST | ssl.VERIFY_X509_PARTIAL_CHAIN
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        if not archive.ca_file:
            context.load_default_certs(purpose)
        if archive.certificate_file:
            # Without a password given, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(archive.certificate_file, archive.key_file or None, password="")
    except OSError as error:
        files = ", ".join(filter(None, [archive.ca_file, archive.certificate_file, archive.key_file]))
        raise ArchiveError(
            f"{archive.name}: TLS failed: a certificate or key cannot be loaded ({error.strerror or error}). "
            f"These must be PEM files, the key without a password: {files}."
        ) from None
    return context
