"""Ways in which people save I/Q, written by their own libraries where those are at hand.

Each writer takes a folder and whole-numbered samples within +-127, so that no form rounds them.
"""

import json
import tarfile

import h5py
import numpy as np
import scipy.io
import scipy.io.wavfile
import soundfile

RATE = 3_840_000


def pairs(x):
    return np.stack([x.real, x.imag], axis=1)


def stored(x, datatype):
    kind, bits = datatype[1], int(datatype[2:].split("_")[0])
    values = pairs(x).astype(float) * (1 if kind == "f" else 2 ** (bits - 8))
    order = ">" if datatype.endswith("_be") else "<"
    return (values + (kind == "u") * 2 ** (bits - 1)).astype(f"{order}{kind}{bits // 8}").tobytes()


def sigmf(folder, data, datatype, captures=(), **more):
    about = {"core:datatype": datatype, "core:sample_rate": RATE, **more}
    (folder / "x.sigmf-meta").write_text(json.dumps({"global": about, "captures": captures}))
    (folder / "x.sigmf-data").write_bytes(data)
    return folder / "x.sigmf-meta"


def sdrangel(folder, x):
    captures = [{"core:length": 5}, {"core:length": len(x) - 5}]
    data = (pairs(x) * 2**16).astype("<i4").tobytes()
    more = {"core:version": "0.0.2", "sdrangel:rx_bits": 24}
    return sigmf(folder, data, "ci32_le", captures, **more)


def with_headers(folder, x):
    starts = [0, 3, len(x) // 2]
    captures = [{"core:sample_start": start, "core:header_bytes": 5} for start in starts]
    data = b"".join(b"head!" + stored(part, "ci16_be") for part in np.split(x, starts[1:]))
    return sigmf(folder, data + b"the end", "ci16_be", captures, **{"core:trailing_bytes": 7})


def archive(folder, x):
    with_headers(folder, x)
    with tarfile.open(folder / "x.sigmf", "w") as tar:
        for name in ("x.sigmf-data", "x.sigmf-meta"):
            tar.add(folder / name, f"x/{name}")
    return folder / "x.sigmf"


def mat73(path, x):
    with h5py.File(path, "w", userblock_size=512) as file:
        values = pairs(x).astype("f8").view([("real", "f8"), ("imag", "f8")]).T
        file.create_dataset("rx", data=values, compression="gzip")
        file["rx"].attrs["MATLAB_class"] = np.bytes_("double")
        file["fs"] = [[float(RATE)]]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def named(name, write):
    def save(folder, x):
        write(folder / name, x)
        return folder / name

    return save


def text(row, head="", end="\n"):
    def write(path, x):
        rows = (row(n, z.real, z.imag) + end for n, z in enumerate(x.tolist()))
        path.write_bytes((head + "".join(rows)).encode())

    return named("x.csv", write)


def matlab(n, i, q):
    return f"{i / 8:g}{q / 8:+g}i"


TEXT = {
    "integers": text(lambda n, i, q: f"{i:.0f},{q:.0f}"),
    "zero column": text(lambda n, i, q: f"{i:.0f},{q:.0f},0"),
    "Q first": text(lambda n, i, q: f"{n / RATE},{q},{i}", "Time (s),q,i\n"),
    "real and imaginary": text(lambda n, i, q: f"{i},{q},{n}", "REAL,Imaginary,index\n"),
    "dated": text(lambda n, i, q: f"2024-05-01 10:00:00,{i},{q}", "time,I,Q\n"),
    "commented": text(lambda n, i, q: f"{i:e},{q:e}", "# I,Q\n"),
    "spaces": named("x.txt", lambda path, x: np.savetxt(path, pairs(x), "%8.1f", header="I,Q")),
    "numpy": named("x.csv", lambda path, x: np.savetxt(path, x, "%.3e")),
    "pandas": text(lambda n, i, q: f"{n},{complex(i + 0, q)}", ",0\n"),
    "pandas unindexed": text(lambda n, i, q: f"{complex(i + 0, q)}", "0\n"),
    "pandas pairs": text(lambda n, i, q: f"{n},{i},{q}", ",0,1\n"),
    "matlab column": text(matlab),
    "matlab row": named(
        "x.csv", lambda path, x: path.write_text(",".join(matlab(0, z.real, z.imag) for z in x))
    ),
    "titles": text(lambda n, i, q: f"{i},{q}", "Site 3, roof\nRate,3840000\n2024\n\nI,Q\n"),
    "decimal commas": text(lambda n, i, q: f"{i / 4};{q / 4}".replace(".", ","), "I;Q\n"),
    "windows": text(lambda n, i, q: f"{i},{q}" + "\r\n,\r\n" * (n == 9), "\ufeffI,Q\r\n", "\r\n"),
}
DATATYPES = ["ci8", "cu8"] + [
    f"c{number}_{order}"
    for number in ("f32", "f64", "i16", "i32", "u16", "u32")
    for order in ("le", "be")
]
RAW = {"cfile": "cf32", "fc32": "cf32", "cs16": "ci16", "sc16": "ci16", "cs8": "ci8", "cu8": "cu8"}
FORMS = {
    **TEXT,
    **{t: lambda folder, x, t=t: sigmf(folder, stored(x, t), t) for t in DATATYPES},
    **{
        f".{suffix}": named(f"x.{suffix}", lambda path, x, t=t: path.write_bytes(stored(x, t)))
        for suffix, t in RAW.items()
    },
    "sdrangel": sdrangel,
    "headers": with_headers,
    "archive": archive,
    "wav": named("x.wav", lambda p, x: scipy.io.wavfile.write(p, RATE, pairs(x).astype("i2"))),
    "rf64": named(
        "x.wav", lambda p, x: soundfile.write(p, pairs(x) / 128, RATE, "PCM_24", format="RF64")
    ),
    "npy": named("x.npy", lambda path, x: np.save(path, x.astype(">c16"))),
    "npy rows": named("x.npy", lambda path, x: np.save(path, pairs(x).T.astype(int))),
    "mat": named("x.mat", lambda path, x: scipy.io.savemat(path, {"rx": x, "fs": RATE})),
    "mat I and Q": named("x.mat", lambda p, x: scipy.io.savemat(p, {"Q": x.imag, "I": x.real})),
    "mat 7.3": named("x.mat", mat73),
}
