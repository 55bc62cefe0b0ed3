"""Whether another processor decodes our frames and runs our models alike. scripts/check-boards runs it.

other_processor.py record OUT.npz
other_processor.py compare THEIRS.npz OUT.npz
"""

import platform
import sys

import numpy as np

from fieldglass import MaskFinder, RetinaScreener, Upscaler
from fieldglass.codec.budget import Budget
from fieldglass.codec.decoder import decode
from fieldglass.codec.encoder import encode
from fieldglass.codec.frame import CodedFrame
from fieldglass.pictures.resize import lanczos
from fieldglass.pictures.samples import FUNDUS, PERSON, sample_photo


def results():
    person, found, memory = lanczos(sample_photo(PERSON), (160, 160)), {}, None
    # The last frame is coded at another size, so that the references have to be resized.
    for number, budget in enumerate(
        (Budget(30, scale=2), Budget(30, scale=2), Budget(30, scale=2), Budget(20, scale=4))
    ):
        frame, memory = encode(np.roll(person, number, axis=1), budget, memory)
        found[f"frame {number}"] = np.frombuffer(frame.to_bytes(), np.uint8)
    [face] = MaskFinder()(person)
    return found | {
        "upscaled levels": Upscaler(4)(person[:64, :64]).astype(float),
        "face box": np.array(face.box),
        "face confidence": np.array(face.confidence),
        "retina odds": np.array(RetinaScreener()(lanczos(sample_photo(FUNDUS), (448, 448))).p_dr),
    }


if __name__ == "__main__":
    np.savez(sys.argv[-1], **(ours := results()))
    if sys.argv[1] == "compare":
        theirs, scene = np.load(sys.argv[2]), None
        for name, ours_is in ours.items():
            if name.startswith("frame"):  # this raises unless the pixels are exactly the encoder's
                scene = decode(frame := CodedFrame.from_bytes(theirs[name].tobytes()), scene).scene
                print(f"{platform.machine()} decodes their {name} ({frame.coding.name}) exactly")
            else:
                print(f"{name}: at most {np.abs(ours_is - theirs[name]).max():g} apart")
