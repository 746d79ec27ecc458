"""Draw barcodes on images."""

import cv2
import numpy as np
import zxingcpp

MATRIX = ["QRCode", "DataMatrix", "Aztec", "PDF417", "MicroQRCode"]
LINEAR = ["Code128", "Code39", "Code93", "ITF", "Codabar", "EAN13"]
_CONTENTS = {"ITF": "00417733", "Codabar": "A0041773B", "EAN13": "400417733393", "MicroQRCode": "0041773"}


def draw_barcode(pixels, kind, centre, module=2, angle=0, ink=0, paper=255, quiet_zone=4):
    """Draws on grey pixels in place, and returns where the symbol is. With no paper, the tissue shows through."""
    content = _CONTENTS.get(kind, "ID0041773" if kind in LINEAR else "OKAFOR^NGOZI 0041773")
    barcode = zxingcpp.create_barcode(content, getattr(zxingcpp.BarcodeFormat, kind))
    modules = np.asarray(barcode.to_image(add_quiet_zones=False))[: 20 if kind in LINEAR else None] == 0
    layers = [np.pad(layer, quiet_zone) for layer in (modules, np.ones_like(modules))]
    layers = np.dstack([*layers, np.ones_like(layers[0])]).astype(np.float32)
    layers = cv2.resize(
        np.kron(layers, np.ones((4, 4, 1))), None, fx=module / 4, fy=module / 4, interpolation=cv2.INTER_AREA
    )
    middle = layers.shape[1] // 2, layers.shape[0] // 2
    turn = cv2.getRotationMatrix2D(middle, angle, 1)
    turn[:, 2] += np.subtract(centre, middle)
    inked, symbol, label = cv2.split(cv2.warpAffine(layers, turn, pixels.shape[::-1]))
    ground = pixels if paper is None else pixels * (1 - label) + paper * label
    pixels[:] = (ground * (1 - inked) + ink * inked).round()
    return symbol > 0.5
