// JavaScript turns a tensor into NaN for `x * 2` or `loss < best`, and into undefined for `x[0]`, with no error.
// The operators that a tensor cannot refuse by itself are checked by runner/compile/operators.ts.
import * as tf from "@tensorflow/tfjs";
import { UsageError } from "../../session/errors";
import {
  callers,
  comparisonResults,
  convertedTexts,
  OPERATOR_REMEDY,
  TensorBase,
} from "../../session/operands";
import { replaceOp } from "../internals";
import { disposedError } from "./disposed";

/** What `x[0]`, `x[-1]`, `x[[0, 1]]` and `x[mask]` make of their index. */
const INDEX = /^(-?\d|Tensor\n)/;

const COMPARISON = /^(equal|notEqual|(less|greater)(Equal)?|logical\w+|all|any|is(NaN|Inf|Finite))$/;

const TENSOR_FIELDS =
  "kept isDisposedInternal shape dtype size dataId id scopeId kerasMask then assign".split(" ");

/** Only a name that no prototype has reaches the proxy, which is slow, so those that ops use are declared first. */
function refuseIndexing(): void {
  const declare = (prototype: object, fields: string[]): void => {
    for (const field of fields)
      Object.defineProperty(prototype, field, { writable: true, configurable: true });
  };
  declare(tf.Tensor.prototype, TENSOR_FIELDS);
  declare(tf.Variable.prototype, ["trainable", "name"]);
  const set = (target: object, key: string | symbol, value: unknown, tensor: unknown): boolean => {
    if (typeof key !== "string" || !INDEX.test(key)) return Reflect.set(target, key, value, tensor);
    throw new UsageError(
      "A tensor cannot be changed by index. Make a new one: with tf.where(mask, a, b) or tf.tensorScatterUpdate(x, indices, values), " +
        "or on the host with const b = x.bufferSync(); b.set(value, index); b.toTensor(). Give a variable the result with assign().",
    );
  };
  const get = (target: object, key: string | symbol, tensor: unknown): unknown => {
    // A library may ask any value for its [0], to learn what it is.
    if (typeof key !== "string" || !INDEX.test(key) || !callers.isUser(get))
      return Reflect.get(target, key, tensor);
    throw new UsageError(
      "A tensor cannot be read by index. Take a part with x.gather(index) or x.slice(begin, size), " +
        "or read the values first: x.arraySync()[index]. To compare all elements, write a.equal(b). " +
        "It cannot be changed by index either: make a new one with tf.tensorScatterUpdate(x, indices, values).",
    );
  };
  Object.setPrototypeOf(TensorBase.prototype, new Proxy({}, { get, set }));
  Object.setPrototypeOf(tf.Tensor.prototype, TensorBase.prototype);
}

function noteComparison(op: string, [input]: tf.Tensor[], result: tf.Tensor): void {
  if (result.size !== 1) return;
  if (COMPARISON.test(op) || input?.size > 1 || comparisonResults.has(input)) comparisonResults.add(result);
}

/** `+` also joins a tensor to a string, so only its result shows whether it was a slip. */
function convertForOperator(tensor: tf.Tensor): string {
  const text = tensor.toString();
  if (convertedTexts.push(text) > 2) convertedTexts.shift();
  return text;
}

export function refuseOperators(): void {
  refuseIndexing();
  replaceOp("madeBool", () => noteComparison);
  Object.assign(tf.Tensor.prototype, {
    throwIfDisposed(this: tf.Tensor): void {
      if (this.isDisposed) throw disposedError(this.dataId);
    },
    [Symbol.toPrimitive](this: tf.Tensor, hint: string): string {
      if (hint === "string") return this.toString();
      if (hint === "default") return convertForOperator(this);
      throw new UsageError(
        `A tensor is not a JavaScript number, so operators and Math do not work on it. ${OPERATOR_REMEDY}`,
      );
    },
  });
}
