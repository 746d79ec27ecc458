"""The transfer syntaxes that can be shown."""

from pydicom import uid

# GDCM is the least robust, so it gets only what nothing else decodes.
PLUGINS = {
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEG2000: "pillow",
    uid.JPEG2000Lossless: "pillow",
    uid.JPEGLSLossless: "pyjpegls",
    uid.JPEGLSNearLossless: "pyjpegls",
    uid.RLELossless: "pydicom",
    uid.JPEGExtended12Bit: "gdcm",
    uid.JPEGLossless: "gdcm",
    uid.JPEGLosslessSV1: "gdcm",
}
NATIVE = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian]
# JPEG with spectral selection, and progressive JPEG. Old discs have them, but an archive is not asked for them.
RETIRED_JPEG = ("1.2.840.10008.1.2.4.53", "1.2.840.10008.1.2.4.55")
_JPEG_XL = "1.2.840.10008.1.2.4.11"


def undecodable(syntax: uid.UID) -> str | None:
    if syntax in (*PLUGINS, *NATIVE, *uid.MPEGTransferSyntaxes, *RETIRED_JPEG):
        return None
    name = "JPEG XL" if syntax[:-1] == _JPEG_XL else syntax.name
    return f"There is no decoder for its compression, {name}. Ask the archive for another transfer syntax."
