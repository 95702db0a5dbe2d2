"""One table in every format, each written by the tool that people use. Run it to write them all into a folder."""

import gzip
import io
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat

_random = np.random.default_rng(3)
_risk = _random.integers(1, 100, 60) / 100
FRAME = pd.DataFrame(
    {
        "outcome": (_random.random(60) < _risk).astype(int),
        "risk": _risk,
        "site": _random.choice(["Zürich", "New York", "Oslo"], 60),
    }
)
FRAME.loc[4, "risk"] = np.nan
NARROW = FRAME.astype({"risk": "float32"})
RECORDS = json.loads(FRAME.to_json(orient="records"))
PAIRS = [None if row["risk"] is None else [round(1 - row["risk"], 2), row["risk"]] for row in RECORDS]
WITHOUT_RISK = FRAME.drop(columns="risk")


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def by_pyreadstat(write, frame=FRAME, **options):
    with TemporaryDirectory() as folder:
        write(frame, Path(folder, "file"), **options)
        return Path(folder, "file").read_bytes()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def with_lists(spell):
    return WITHOUT_RISK.assign(probability=[pair and spell(pair) for pair in PAIRS]).to_csv(index=False).encode()


def parquet_with(**columns):
    table = pa.table({**{name: WITHOUT_RISK[name] for name in WITHOUT_RISK}, **columns})
    return written(lambda stream: pq.write_table(table, stream, row_group_size=25))


def nested_records():
    return [
        {"outcome": row["outcome"], "site": row["site"], "model": {"risk": row["risk"], "tags": []}} for row in RECORDS
    ]


def r_table():
    rows = [f'"{k}" {row["outcome"]} {row["risk"] or "NA"} "{row["site"]}"' for k, row in enumerate(RECORDS, 1)]
    return "\n".join(['"outcome" "risk" "site"', *rows]).encode()


ARRAYS = {"outcome": FRAME.outcome.to_numpy(), "risk": NARROW.risk.to_numpy(), "site": FRAME.site.to_numpy("U9")}
IN_THE_PAGE = {
    "plain.csv": lambda: FRAME.to_csv(index=False).encode(),
    "write-table.txt": r_table,
    "aligned.txt": lambda: FRAME.to_string().encode(),
    "aligned-with-blanks.txt": lambda: FRAME.to_string(index=False, na_rep="").encode(),
    "json-lists.csv": lambda: with_lists(json.dumps),
    "numpy-lists.csv": lambda: with_lists(lambda pair: str(np.array(pair))),
    **{
        f"{codec}.parquet": lambda codec=codec: written(lambda stream: NARROW.to_parquet(stream, compression=codec))
        for codec in ("snappy", "zstd", "gzip", "brotli", "lz4")
    },
    "polars.parquet": lambda: written(pl.from_pandas(FRAME).write_parquet),
    "zipped.parquet.gz": lambda: gzip.compress(written(FRAME.to_parquet)),
    "lists.parquet": lambda: parquet_with(probability=pa.array(PAIRS, pa.list_(pa.float32()))),
    "records.parquet": lambda: parquet_with(
        model=pa.array([pair and {"risk": pair[1]} for pair in PAIRS]),
        embedding=[[0.5] * 300] * 60,
        seen=pd.date_range("2024-01-01", periods=60, tz="Europe/Berlin"),
    ),
    "spark.parquet": lambda: parquet_with(
        probability=[pair and {"type": 1, "size": None, "indices": None, "values": pair} for pair in PAIRS]
    ),
    "pandas.feather": lambda: written(NARROW.astype({"site": "category"}).to_feather),
    "records.arrow": lambda: written(
        WITHOUT_RISK.assign(model=[pair and {"risk": pair[1]} for pair in PAIRS]).to_feather
    ),
    "polars.arrow": lambda: written(lambda stream: pl.from_pandas(FRAME).write_ipc(stream, compression="zstd")),
    "polars.arrows": lambda: written(pl.from_pandas(FRAME).write_ipc_stream),
    **{
        f"{orient}.json": lambda orient=orient: FRAME.to_json(orient=orient).encode()
        for orient in ("records", "columns", "index", "split", "table")
    },
    "lists.json": lambda: json.dumps(FRAME.to_dict("list"), indent=1).encode(),
    "wrapped.json": lambda: json.dumps({"run": 3, "tags": ["a"], "results": nested_records()}).encode(),
    "nested.jsonl": lambda: as_lines(nested_records()),
    "records.npy": lambda: written(
        lambda stream: np.save(stream, np.rec.fromarrays(ARRAYS.values(), names=list(ARRAYS)))
    ),
    "arrays.npz": lambda: written(lambda stream: np.savez_compressed(stream, **ARRAYS)),
    "book.xlsx": lambda: written(lambda stream: FRAME.to_excel(stream, index=False, engine="openpyxl")),
    "book.ods": lambda: written(lambda stream: FRAME.to_excel(stream, index=False, engine="odf")),
}
NATIVE_ONLY = {
    "new.dta": lambda: written(lambda stream: NARROW.to_stata(stream, write_index=False, version=118)),
    "old.dta": lambda: written(lambda stream: NARROW.to_stata(stream, write_index=False, version=114)),
    "spss.sav": lambda: by_pyreadstat(pyreadstat.write_sav),
    "spss.zsav": lambda: by_pyreadstat(pyreadstat.write_sav, compress=True),
    "sas.xpt": lambda: by_pyreadstat(pyreadstat.write_xport),
}
SAMPLES = IN_THE_PAGE | NATIVE_ONLY

if __name__ == "__main__":
    for place, samples in (("page", IN_THE_PAGE), ("native", NATIVE_ONLY)):
        Path(sys.argv[1], place).mkdir(parents=True, exist_ok=True)
        for name, make in samples.items():
            Path(sys.argv[1], place, name).write_bytes(make())
