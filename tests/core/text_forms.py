"""Checks of decoding that run both natively and in the shipped runtime, so they import nothing else."""

from calib_core.sources.opening import read_bytes

WESTERN = ["€50k+", "Zürich", "é", "½", "£", "±5", "µg"]
OTHER = ["М", "≥65", "Ж", "東京", "→", "😀"]


def misread():
    forms = [(word, encoding) for word in WESTERN + OTHER for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")]
    faults = []
    for word, encoding in [*forms, *((word, "cp1252") for word in WESTERN)]:
        mark = "\ufeff" if encoding == "utf-16-be" else ""
        text = f"{mark}y,p,group\n" + f"1,0.7,{word}\n0,0.2,other\n" * 20
        table = read_bytes(text.encode(encoding), "data.csv")
        if (table.names, table.texts("group").levels) != (["y", "p", "group"], [word, "other"]):
            faults.append(f"{word} in {encoding}")
    return faults
