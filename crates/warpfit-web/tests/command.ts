// The command and the repository's files, which the page is held to.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../../..");
const PROGRAM = process.env.WARPFIT ?? join(process.env.CARGO_TARGET_DIR ?? join(ROOT, "target"), "debug/warpfit");
export const text = (path: string) => readFileSync(join(ROOT, path), "utf8");

export function run(args: string[], input = "") {
  return spawnSync(PROGRAM, args, {
    cwd: ROOT,
    input,
    encoding: "utf8",
    maxBuffer: Infinity,
    env: { WARPFIT_NVCC: "none" },
  });
}

/** The first line that the command prints, less its backticks: the page sets names as code instead. */
export function warpfit(args: string[], input = ""): string {
  const { status, error, stderr, stdout } = run(args, input);
  assert.ok(status === 0 || status === 1, error?.message ?? stderr);
  return (stdout.split("\n")[0] ?? "").replaceAll("`", "");
}
