// ONNX Runtime and TensorFlow share one cuDNN in a process: whichever copy was loaded first.
import assert from "node:assert";
import * as tf from "@tensorflow/tfjs";
import { withDevice } from "../../devices";
import { prepareCudaProvider } from "../../onnx/providers";
import { parseDeviceName } from "../../devices/catalogue/kinds";
import { findTensorFlow } from "../../hardware/tensorflow/locate";
import { findOrt, loadOrt } from "../../onnx/runtime/library";
import { Session } from "../../onnx/runtime/session";
import { encode, type Field } from "../../onnx/runtime/trial";
import { skip } from "../result";
import { difference } from "./common";

const SIDE = 16;
const IMAGE = Float32Array.from({ length: SIDE * SIDE }, (_, index) => (index * 7) % 11);
const FILTER = Float32Array.of(1, -2, 3, 0, 2, -1, 4, 1, -3);

/** Small integers are exact in every precision, but FFT and Winograd convolutions round. */
const TOLERANCE = 1e-3;

function prepare(device: string): { onCard: boolean; deviceId: number } {
  const found = findOrt();
  if ("reason" in found) skip(found.reason);
  const { kind, index } = parseDeviceName(device)!;
  const problem = kind === "cuda" && prepareCudaProvider();
  if (problem) skip(`${problem.reason}. ${problem.remedy}`);
  return { onCard: kind === "cuda", deviceId: index };
}

export function checkOnnxFirst(device: string): string {
  return convolveInTurn(device, [convolveInOnnx, convolveInTensorFlow, convolveInOnnx]);
}

export function checkOnnxSecond(device: string): string {
  return convolveInTurn(device, [convolveInTensorFlow, convolveInOnnx, convolveInTensorFlow]);
}

function convolveInTurn(device: string, runtimes: ((device: string) => ArrayLike<number>)[]): string {
  const library = findTensorFlow();
  if ("reason" in library) skip(library.reason);
  const expected = Array.from({ length: (SIDE - 2) ** 2 }, (_, index) => {
    const corner = index + 2 * Math.floor(index / (SIDE - 2));
    return FILTER.reduce(
      (sum, weight, tap) => sum + weight * IMAGE[corner + Math.floor(tap / 3) * SIDE + (tap % 3)],
      0,
    );
  });
  for (const convolve of runtimes) {
    const name = convolve === convolveInOnnx ? "ONNX Runtime" : "TensorFlow";
    assert(difference(convolve(device), expected) < TOLERANCE, `${name}'s convolution is wrong`);
  }
  return "both convolve correctly in one process";
}

function convolveInTensorFlow(device: string): ArrayLike<number> {
  return withDevice(device, () =>
    tf
      .conv2d(tf.tensor4d(IMAGE, [1, SIDE, SIDE, 1]), tf.tensor4d(FILTER, [3, 3, 1, 1]), 1, "valid")
      .dataSync(),
  );
}

function convolveInOnnx(device: string): ArrayLike<number> {
  const { onCard, deviceId } = prepare(device);
  const session = new Session(convolutionModel(), {
    executionProviders: [onCard ? { name: "cuda", deviceId } : "cpu"],
    extra: { session: { disable_cpu_ep_fallback: onCard ? "1" : "0" } },
  });
  const { Tensor } = loadOrt().ort;
  const feeds = { x: new Tensor(IMAGE, [1, 1, SIDE, SIDE]), w: new Tensor(FILTER, [1, 1, 3, 3]) };
  return session.run({ feeds, fetches: { y: null }, options: {} }).y.data as Float32Array;
}

/** Field numbers are those of onnx.proto. */
// prettier-ignore
function convolutionModel(): Uint8Array {
  const floats = (name: string): Field[] => [[1, name], [2, [[1, [[1, 1]]]]]];
  const node: Field[] = [[1, "x"], [1, "w"], [2, "y"], [4, "Conv"]];
  const graph: Field[] = [[1, node], [2, "convolution"], [11, floats("x")], [11, floats("w")], [12, floats("y")]];
  return encode([[1, 8], [7, graph], [8, [[2, 14]]]]);
}
