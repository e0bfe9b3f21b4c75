// The streams view: a sheet of kernels, copies and waits, which the library simulates as a workload.

import { type Column, COLUMNS, SETTINGS, tick } from "./columns.ts";
import { button, find, make, readFields, spelling, writeState } from "./dom.ts";
import { Engine } from "./engine.ts";
import { Panel } from "./panel.ts";
import type { Fields, State } from "./protocol.ts";
import type { Page, View } from "./view.ts";
import { retitleKeys, Workload } from "./workload.ts";

/** What a new kernel takes from the last one: its shape, and nothing that ties it to others. */
const INHERITED = ["grid", "block", "regs", "static_smem", "dynamic_smem", "opt_in", "block_us"];
const FIRST_KERNEL = { grid: "32", block: "256", regs: "32", block_us: "100" };
const FIRST_COPY = { copy: "h2d", bytes: "16M" };

const settings = find("#queues", HTMLFormElement);
const rareSettings = find("details", HTMLDetailsElement, settings);
const form = find("#kernels", HTMLFormElement);
const answer = find("#streams-answer", HTMLElement);
const sheet = find("tbody", HTMLTableSectionElement, form);
const add = find("#add", HTMLButtonElement);
const moreColumns = find("#every-column", HTMLInputElement);
const otherColumn = find("#column", HTMLSelectElement);

const isSetting = ([key]: State[number]) => SETTINGS.some((setting) => spelling(setting.key) === spelling(key));

export class Streams implements View {
  readonly #engine = new Engine();
  readonly panel: Panel;
  /** The keys of the columns that were asked for one by one. */
  readonly #asked = new Set<string>();

  constructor(private readonly page: Page) {
    this.panel = new Panel(answer, page, this.#engine);
    const titles = COLUMNS.map(({ title }) => make("th", { scope: "col" }, title));
    find("thead", HTMLElement, form).append(make("tr", {}, ...titles, make("td")));
    settings.oninput = sheet.oninput = page.changed;
    // Firefox leaves a focused cell where it is, even if that is behind the names.
    sheet.addEventListener("focusin", ({ target }) => {
      if (target instanceof HTMLInputElement) target.scrollIntoView({ block: "nearest", inline: "nearest" });
    });
    moreColumns.onchange = () => {
      this.#asked.clear();
      this.#layOut();
    };
    otherColumn.onchange = () => {
      const key = otherColumn.value;
      this.#asked.add(key);
      this.#layOut();
      sheet.querySelector<HTMLElement>(`[name="${key}"]`)?.focus();
    };
    find("#clear", HTMLButtonElement).onclick = () => {
      page.change("Emptied the sheet.", () => this.load([]));
    };
    find("#add-wait", HTMLButtonElement).onclick = () => {
      this.#add("wait", { sync: "device" });
    };
    add.onclick = () => {
      const last = this.#entries().findLast((entry) => entry.block_us) ?? FIRST_KERNEL;
      this.#add("kernel", Object.fromEntries(Object.entries(last).filter(([key]) => INHERITED.includes(key))));
    };
    find("#add-copy", HTMLButtonElement).onclick = () => {
      this.#asked.add("pageable");
      this.#add("copy", FIRST_COPY);
    };
  }

  /** Each entry begins with its `name`, even an empty one. */
  save(): State {
    const entries = this.#entries().flatMap((entry) => Object.entries({ name: "", ...entry }));
    return [...Object.entries(readFields(settings)), ...entries];
  }

  load(state: State): string[] {
    const entries: State[] = [];
    for (const part of state.filter((each) => !isSetting(each))) {
      if (spelling(part[0]) === "name" || entries.length === 0) entries.push([]);
      entries.at(-1)?.push(part);
    }
    const rows = entries.map(() => this.#row());
    sheet.replaceChildren(...rows);
    this.#label();
    const unread = rows.flatMap((row, index) => writeState(row, entries[index] ?? []));
    unread.push(...writeState(settings, state.filter(isSetting)));
    rareSettings.open = Object.keys(readFields(rareSettings)).length > 0;
    this.#layOut();
    return unread;
  }

  async refresh(): Promise<void> {
    const fields = this.page.gpu.save();
    const workload = new Workload(fields, settings, [...sheet.rows]);
    this.panel.wait();
    if (workload.mistake) {
      this.panel.hold(...workload.mistake);
      return;
    }
    const reply = await this.#engine.ask("simulate", { fields, workload: workload.text });
    if (!reply) return;
    if ("Ok" in reply) {
      const title = "The same as a file for warpfit simulate";
      this.panel.show(reply.Ok, { title, text: workload.text, file: "workload.toml" });
      const names = this.#entries().map((entry) => entry.name);
      retitleKeys(answer, names);
      return;
    }
    const [refusal, culprit] = workload.blame(reply.Err);
    this.panel.refuse(refusal, culprit ?? this.page.gpu.control(refusal.field));
  }

  #entries(): Fields[] {
    return [...sheet.rows].map(readFields);
  }

  #row(): HTMLTableRowElement {
    const cell = ({ key, toml }: Column) =>
      make("td", {}, make("input", { name: key, type: toml === tick ? "checkbox" : "text" }));
    const earlier = button("↑", () => {
      if (row.previousElementSibling) row.after(row.previousElementSibling);
      this.#label();
      this.page.changed();
    });
    const remove = button("✕", () => {
      this.page.change(`Removed ${readFields(row).name ?? "the row"}.`, () => {
        (row.nextElementSibling?.querySelector("input") ?? add).focus();
        row.remove();
        this.#label();
      });
    });
    [earlier.title, remove.title] = ["Launch earlier", "Remove"];
    const row = make("tr", {}, ...COLUMNS.map(cell), make("td", {}, earlier, remove));
    return row;
  }

  /** A last entry, under a new name and in a stream of its own. */
  #add(kind: string, like: Fields): void {
    const entries = this.#entries();
    const unused = (key: string, prefix: string) => {
      let count = 1;
      while (entries.some((entry) => entry[key] === `${prefix}${count}`)) count++;
      return `${prefix}${count}`;
    };
    const row = sheet.appendChild(this.#row());
    const stream = like.sync ? "" : unused("stream", "");
    writeState(row, Object.entries({ ...like, name: unused("name", kind), stream }));
    this.#label();
    this.#layOut();
    row.querySelector("input")?.focus();
    this.page.changed();
  }

  #layOut(): void {
    const used = new Set(this.#entries().flatMap((entry) => Object.keys(entry)));
    const isHidden = ({ key, shown }: Column) =>
      !(shown === "always" || (shown === "more" && moreColumns.checked) || used.has(key) || this.#asked.has(key));
    const hidden = COLUMNS.map(isHidden);
    for (const row of form.querySelectorAll("tr")) {
      for (const [index, cell] of [...row.cells].entries()) cell.hidden = hidden[index] ?? false;
    }
    const others = COLUMNS.filter(isHidden).map(({ key, title }) => new Option(title, key));
    otherColumn.replaceChildren(new Option("Another column", ""), ...others);
    otherColumn.hidden = !moreColumns.checked;
  }

  #label(): void {
    for (const [index, row] of [...sheet.rows].entries()) {
      for (const [column, control] of row.querySelectorAll<HTMLElement>("input, button").entries()) {
        control.ariaLabel = `Kernel ${index + 1}, ${COLUMNS[column]?.title ?? control.title}`;
      }
    }
  }
}
