// The sheet as a workload file, and the way back from a line of that file to its cell.

import { type Column, COLUMNS, Mistyped, SETTINGS, text, value } from "./columns.ts";
import { type Control, controls, readFields } from "./dom.ts";
import type { Fields, Refusal } from "./protocol.ts";

/** A line of the workload, and the control or the row that it came from. */
interface Line {
  text: string;
  control?: Control;
  row?: ParentNode;
}

export type Blamed = [refusal: Refusal, culprit?: Control];

const KEYS = new Map<string, Column>([...SETTINGS, ...COLUMNS].map((column) => [column.key, column]));

const titled = (quoted: string, key: string) => {
  const title = KEYS.get(key)?.title;
  return title ? `"${title}"` : quoted;
};

/** A report's assumptions quote a workload's keys, which the sheet shows by their titles. Kernels keep `names`. */
export function retitleKeys(report: ParentNode, names: (string | undefined)[]): void {
  for (const code of report.querySelectorAll("li > code")) {
    const retitled = code.textContent.replace(/^\w+/, (key) => (names.includes(key) ? key : titled(key, key)));
    if (retitled !== code.textContent) code.replaceWith(retitled);
  }
}

export class Workload {
  readonly #lines: Line[] = [];
  /** The first cell that could not be written. */
  mistake: Blamed | undefined;

  constructor(gpu: Fields, settings: ParentNode, rows: ParentNode[]) {
    if (!gpu.device) this.#lines.push({ text: `gpu = ${text(gpu.gpu?.split(",")[0] ?? "")}` });
    if (gpu.sms) this.#lines.push({ text: `sms = ${value(gpu.sms)}` });
    this.#add(settings);
    // A workload's file can describe one GPU, and no fleet.
    const isOneGpu = !gpu.gpu?.includes(",");
    if (gpu.device && isOneGpu)
      this.#lines.push(...["", "[device]", ...gpu.device.split("\n")].map((line) => ({ text: line })));
    if (rows.length === 0) this.mistake = [{ message: "Add a kernel, or drop a workload file." }];
    for (const row of rows) {
      this.#lines.push({ text: "" }, { text: "[[kernels]]", row });
      this.#add(row);
    }
  }

  get text(): string {
    return this.#lines.map((line) => line.text).join("\n");
  }

  /** The user sees cells and their titles, not lines and keys. */
  blame(refusal: Refusal): Blamed {
    const [, number, cause] = /^line (\d+): (.*)/s.exec(refusal.message) ?? [];
    if (cause === undefined) return [refusal];
    const { control, row } = this.#lines[Number(number) - 1] ?? {};
    const quoted = [...cause.matchAll(/`(\w+)`/g)].map(([, key]) => key);
    const missing = row && controls(row).find(({ name }) => quoted.includes(name));
    const message = cause
      .replace(/\n +\d+ \| .*/, "")
      .replace(/at the top, as in `partitions = \{ (.*) = (\d+) \}`/, 'in "Partitions", as in $1=$2')
      .replaceAll(/add `(\w+) = true`/g, (all, key: string) => `tick ${titled(all, key)}`)
      .replaceAll(/`(\w+)`/g, titled);
    return [{ ...refusal, message }, control ?? missing];
  }

  #add(within: ParentNode): void {
    const fields = readFields(within);
    for (const control of controls(within)) {
      const [typed, column] = [fields[control.name], KEYS.get(control.name)];
      if (typed === undefined || !column) continue;
      try {
        this.#lines.push({ text: `${column.key} = ${column.toml(typed)}`, control });
      } catch (cause) {
        if (!(cause instanceof Mistyped)) throw cause;
        this.mistake ??= [{ message: cause.message }, control];
      }
    }
  }
}
