"""shrink.py FOLDER: cuts the profiles in a corpus down to a few rows, since large seeds make a fuzzer slow."""

import json
import sqlite3
import sys
from collections import Counter
from pathlib import Path

ROWS = 6


def shrink_trace(path: Path) -> None:
    trace = json.loads(path.read_text())
    seen: Counter[str] = Counter()
    kept = []
    for event in trace["traceEvents"]:
        # JAX gives its events no category.
        kind = event.get("cat") or str((event.get("pid"), event.get("ph"), list(event.get("args", {}))))
        seen[kind] += 1
        is_launch = kind in ("kernel", "cuda_runtime") or "correlation_id" in kind
        if seen[kind] <= (ROWS if is_launch else 1):
            kept.append(event)
    path.write_text(json.dumps(trace | {"traceEvents": kept}))


def shrink_export(path: Path) -> None:
    with sqlite3.connect(path, isolation_level=None) as export:
        for (table,) in export.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if table.startswith(("CUPTI_", "NVTX_", "TARGET_INFO_GPU", "TARGET_INFO_CUDA")):
                export.execute(f"DELETE FROM {table} WHERE rowid NOT IN (SELECT rowid FROM {table} LIMIT {ROWS})")
            elif table != "StringIds":
                export.execute(f"DROP TABLE {table}")
        export.executescript("""
            DELETE FROM StringIds WHERE id NOT IN (
                SELECT demangledName FROM CUPTI_ACTIVITY_KIND_KERNEL
                UNION SELECT shortName FROM CUPTI_ACTIVITY_KIND_KERNEL
                UNION SELECT nameId FROM CUPTI_ACTIVITY_KIND_RUNTIME);
            PRAGMA page_size = 512;
            VACUUM;
        """)


for seed in Path(sys.argv[1]).glob("*.gz"):
    if ".json" in seed.name:
        shrink_trace(seed)
    elif ".sqlite" in seed.name:
        shrink_export(seed)
    else:
        seed.write_text("".join(seed.read_text().splitlines(keepends=True)[: 4 if "raw" in seed.name else 52]))
