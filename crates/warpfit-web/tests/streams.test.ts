import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  button,
  downloadedBy,
  drop,
  examples,
  field,
  follow,
  open,
  problem,
  shown,
  useGpu,
  verdict,
  visit,
} from "./browser.ts";
import { ROOT, text, warpfit } from "./command.ts";

const kernel = (name: string, stream: number) => `name=${name}&stream=${stream}&grid=1&block=64&regs=16&block_us=1000`;
const PAIR = `view=streams&gpu=h100&${kernel("first", 1)}&${kernel("second", 1)}`;

test("an edit moves the timeline and the reason for the wait", async (t) => {
  const page = await open(t, PAIR);
  assert.match(await verdict(page), /2\.00 ms/);
  assert.match(await shown(page, ".warpfit"), /first is earlier in the same stream/);

  await field(page, "Kernel 2, Stream").fill("2");
  assert.match(await verdict(page), /1\.00 ms/);

  await page.getByLabel("More columns").check();
  await field(page, "Kernel 2, After kernels").fill("first");
  assert.match(await shown(page, ".warpfit"), /through a CUDA event/);
});

test("kernels are added, moved and removed, and the link keeps them", async (t) => {
  const page = await open(t, PAIR);
  await page.getByRole("button", { name: "Add a kernel" }).click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type('a "b" & c=d');
  await field(page, "Kernel 3, Launch earlier").press("Enter");
  await field(page, "Kernel 1, Remove").press("Enter");
  await page.waitForURL((url) => !url.hash.includes("first"));

  const linked = await visit(t, page.url());
  assert.equal(await verdict(linked), await verdict(page));
  assert.deepEqual(await linked.locator(".wf-timeline .wf-label").allInnerTexts(), ['a "b" & c=d', "second"]);
});

test("a bad cell is named and marked", async (t) => {
  const page = await open(t, PAIR);
  await field(page, "Kernel 2, Grid").fill("many");
  assert.match(await problem(page), /^Kernel 2, Grid: .*many/);
  assert.equal(await page.locator("[aria-invalid=true]").getAttribute("aria-label"), "Kernel 2, Grid");
});

test("every example answers as the command does for the file that the page offers", async (t) => {
  const page = await open(t, PAIR);
  for (const example of await examples(page)) {
    await follow(page, example);
    assert.equal(await verdict(page), warpfit(["simulate", "-"], await shown(page, ".recipe code")));
  }
});

test("a huge grid does not hold up the next edit", async (t) => {
  const page = await open(t, PAIR);
  await field(page, "Kernel 1, Grid").fill("2000000000");
  await field(page, "Kernel 1, Grid").fill("2");
  assert.match(await verdict(page), /2\.00 ms/);
});

test("a sheet is saved, and dropped back it is the same sheet on any GPU", async (t) => {
  const copy = "name=up,+first&stream=3&copy=h2d&bytes=4096&partition=a";
  const late = `${kernel("late", 4)}&partition=b&graph=g&opt_in=1&cluster=1x1x1&at_us=2.5`;
  const page = await open(t, `view=streams&gpu=h100&connections=4&partitions=a%3D96,+b%3D36&${copy}&${late}`);
  const before = await verdict(page);
  const file = await downloadedBy(page, "Save workload.toml");
  assert.equal(warpfit(["simulate", "-"], file.toString()), before);

  const other = await open(t, "gpu=t4");
  await drop(other, "workload.toml", file);
  await field(other, "Kernel 1, Copy").waitFor();
  assert.equal(await field(other, "Kernel 1, Name").inputValue(), "up, first");
  assert.equal(await field(other, "Kernel 2, Launch at, µs").inputValue(), "2.5");
  assert.equal(await verdict(other), before);
  await useGpu(other, "b200");
  assert.match(await shown(other, ".warpfit"), /B200/);
});

test("the example workloads answer in the sheet as they do in the command", async (t) => {
  const page = await open(t, PAIR);
  // The page cannot follow a path to a binary.
  for (const name of readdirSync(join(ROOT, "examples/workloads")).filter((each) => each !== "from-binary.toml")) {
    const path = `examples/workloads/${name}`;
    await drop(page, name, Buffer.from(text(path)));
    await page.getByText(`Opened ${name} in the sheet.`).waitFor();
    assert.equal(await verdict(page), warpfit(["simulate", path]), name);
  }
});

test("what was assumed names the sheet's columns, and a graph's priorities can be switched off", async (t) => {
  const node = (name: string, stream: number) => `name=${name}&stream=${stream}&graph=g&block=1024&block_us=100`;
  const page = await open(
    t,
    `view=streams&gpu=h100&${node("bulk", 1)}&grid=2640&${node("urgent", 2)}&grid=1&priority=-1`,
  );
  assert.match(await shown(page, ".warpfit"), /"Registers".*"Node priorities" = false/s);
  assert.doesNotMatch(await shown(page, ".warpfit"), /`|node_priorities|sm_share/);

  await page.getByText("Partitions, graphs").click();
  await page.getByLabel("Node priorities").selectOption("false");
  assert.match(await shown(page, ".recipe code"), /^node_priorities = false$/m);
  assert.doesNotMatch(await shown(page, ".warpfit"), /Node priorities/);
});

test("no hidden value acts unseen, and a new kernel waits for nothing", async (t) => {
  const page = await open(t, `view=streams&gpu=h100&${kernel("first", 1)}&${kernel("second", 2)}`);
  await page.getByLabel("More columns").check();
  await field(page, "Kernel 2, After kernels").fill("first");
  await page.getByLabel("More columns").uncheck();
  assert.ok(await field(page, "Kernel 2, After kernels").isVisible());
  assert.ok(await field(page, "Kernel 2, Carveout, %").isHidden());
  await button(page, "Add a kernel").click();
  assert.equal(await field(page, "Kernel 3, After kernels").inputValue(), "");
});

test("a mistake is named in the sheet's own terms", async (t) => {
  const page = await open(t, PAIR);
  for (const [title, typed, expected] of [
    ["Priority", "high", /^Kernel 2, Priority: high is not a whole number/],
    ["Priority", "99999999999", /^Kernel 2, Priority: 99999999999 is too large/],
    ["Registers", "-1", /^Kernel 2, Registers: -1 is too small/],
    ["Partition", "a", /give its SMs in "Partitions", as in a=64/],
    ["Block time, µs", "1,5", /^Kernel 2, Block time, µs: 1,5 is not a number/],
    ["Block time, µs", "", /^Kernel 2, Block time, µs: .*is missing/],
    ["Dynamic shared", "96K", /^Kernel 2, Dynamic shared: .*cannot launch.*tick "Opt-in"/s],
  ] as const) {
    await follow(page, `${PAIR}&at_us=${typed.length}&seed=${title.length}`);
    await page.getByLabel("More columns").check();
    await field(page, `Kernel 2, ${title}`).fill(typed);
    assert.match(await problem(page), expected);
    assert.doesNotMatch(await problem(page), /`|--|block_us|[iu]32/);
  }
});

test("a sheet starts empty, gets a copy and a wait by their buttons, and runs processes", async (t) => {
  const page = await open(t, `${PAIR}&process=other`);
  assert.equal(await verdict(page), warpfit(["simulate", "-"], await shown(page, ".recipe code")));
  await page.getByLabel("through MPS").check();
  assert.match(await shown(page, ".recipe code"), /^mps = true$.*^process = "other"$/ms);

  await button(page, "Start empty").click();
  assert.match(await problem(page), /^Add a kernel/);
  for (const kind of ["a copy", "a wait", "a kernel"]) await button(page, `Add ${kind}`).click();
  assert.equal(await verdict(page), warpfit(["simulate", "-"], await shown(page, ".recipe code")));
  const box = await field(page, "Kernel 1, Pageable").boundingBox();
  assert.ok(box && box.x < 1000);
});
