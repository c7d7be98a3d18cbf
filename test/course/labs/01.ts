import { expect } from "vitest";
import type { Answers } from "../course";
import { about, calls, numbers, type Shown, timesAfter } from "../shown";

export function claims({ text, profile, device, modelled }: Shown) {
  expect(text("list")).toMatch(/cpu[^]*cuda[^]*webgpu[^]*sim:0[^]*sim:1[^]*Modelled cards.*t4/);
  expect(text("places")).toBe(`${device} cpu cpu\n`);
  expect(text("mismatch")).toMatch(/^DeviceMismatchError/);
  expect(text("mismatch")).toContain(`.to("${device}")`);
  expect(text("moved")).toMatch(new RegExp(`on ${device}.*\n.*40, +90, 250`));
  expect(text("time-on-cpu")).not.toContain("modelled");
  expect(/Wall time.*modelled/.test(text("time-on-device"))).toBe(modelled);

  for (const [id, place] of Object.entries({ "train-on-cpu": "cpu", "train-on-device": device })) {
    const [percent] = numbers(text(id), new RegExp(`([\\d.]+)% right, on ${place}`, "g"));
    expect(Math.abs(percent - 78)).toBeLessThan(5);
  }
  const training = profile("train-on-device");
  const { transfers, lines, memory, ops, devices } = training;
  expect(Math.round(transfers.h2d.bytes / 1e6)).toBe(8);
  expect(transfers.d2h.bytes).toBeLessThan(1000);
  expect(lines.filter((line) => line.h2dBytes > 1e6)).toHaveLength(2);
  expect(memory.peakBytes - memory.startBytes).toBeGreaterThan(8e6);
  expect(memory.endBytes).toBe(memory.startBytes);
  expect(calls(training)).toBeGreaterThan(2000);
  const flops = (rows) => rows.reduce((sum, op) => sum + op.flops, 0);
  expect(flops(ops.filter(({ name }) => name.startsWith("Linear"))) / flops(ops)).toBeGreaterThan(0.5);
  if (!modelled) return;
  expect(text("setup")).toContain("gpu is not available");
  expect(timesAfter(text("time-on-device"), "Wall time: ")).toEqual([about(4.63)]);
  expect(devices[0].utilisation).toEqual(about(0.1596));
  expect(text("train-on-device")).toContain("is assumed");
}

// It lists the memory in use.
export const varies = ["list"];

export const onWebGpu = (code: string) => code.replace("[2048, 2048]", "[64, 64]");

const classify = (body: string, place = "device") => `
const classifier = tf.sequential({ layers: [tf.layers.dense({ inputShape: [784], units: 10 })] }).to(${place});
function classify(images: tf.Tensor): tf.Tensor {
  const answer = (x: tf.Tensor) => (classifier.predict(x) as tf.Tensor).argMax(1);
  ${body}
}`;

export const answers: Answers = {
  "1.1": {
    wrong: [
      [classify("images.to(device); return answer(images);"), /returns a copy/],
      [classify("return answer(images).to(device);"), /before the model uses them/],
      [classify("return answer(images);", '"cpu"'), /images, not the model/],
      [classify('return answer(images.to(device)).to("cpu");'), /Leave the answer/],
      [classify("return images.to(device);"), /classifier.apply/],
      [classify("return images.to(device).argMax(1);"), /classifier.apply/],
      [classify("return classifier.apply(images.to(device)) as tf.Tensor;"), /argMax\(1\)/],
      [classify("answer(images.to(device));"), /Return the tensor/],
      [`%device strict off\n${classify("return answer(images);")}`, /Keep strict mode on/],
    ],
    right: [`%device strict on\n${classify("images = images.to(currentDevice()); return answer(images);")}`],
  },
  "1.2": {
    wrong: [
      ["const bytesFor100 = 317.6;", /kilobytes/],
      ["const bytesFor100 = 100 * 784 * 4 + 10 * 4;", /its own label/],
      ["const bytesFor100 = 313600;", /labels are uploaded too/],
      ["const bytesFor100 = 314000;", /ten numbers/],
      ["const bytesFor100 = 79400;", /4 bytes/],
      ["const bytesFor100 = 3176;", /one picture/],
      ['const bytesFor100 = "317,600";', /That is text/],
    ],
    right: ["const bytesFor100 = 317_600;"],
  },
};
