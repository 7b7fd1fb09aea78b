"""The certificate authority with which the proxy ends TLS.

It is made at need, lives in memory, and is trusted by containers alone.
"""

import ipaddress
import os
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_PEM = serialization.Encoding.PEM


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


class Authority:
    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._leaf_key = ec.generate_private_key(ec.SECP256R1())
        self._issuer = _name("fumehood proxy authority")
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        builder = self._builder(self._issuer, self._key).add_extension(usage, critical=True)
        self.certificate = self._sign(builder.add_extension(x509.BasicConstraints(True, 0), True))
        entry = pkcs12.PKCS12Certificate(x509.load_pem_x509_certificate(self.certificate), b"proxy")
        self.java_trust = pkcs12.serialize_java_truststore([entry], serialization.NoEncryption())
        # `ssl` loads a key from a file alone, so the file gets it encrypted.
        self._password = os.urandom(32).hex().encode()
        encryption = serialization.BestAvailableEncryption(self._password)
        self._sealed = self._leaf_key.private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, encryption
        )
        self.context_for = lru_cache(512)(self._context_for)

    def _context_for(self, host: str) -> ssl.SSLContext:
        name: x509.GeneralName
        try:
            name = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            name = x509.DNSName(host)
        builder = self._builder(_name("fumehood proxy"), self._leaf_key)
        builder = builder.add_extension(x509.SubjectAlternativeName([name]), critical=False)
        builder = builder.add_extension(
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(self._sign(builder) + self._sealed)
            context.load_cert_chain(file.name, password=self._password)
        return context

    def _builder(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey
    ) -> x509.CertificateBuilder:
        """Python 3.13 wants both key identifiers on both certificates."""
        now, issuer_key = datetime.now(UTC), self._key.public_key()
        return (
            x509.CertificateBuilder(
                self._issuer, subject, key.public_key(), x509.random_serial_number()
            )
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=3650))
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key), False)
        )

    def _sign(self, builder: x509.CertificateBuilder) -> bytes:
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)
