// The edits to tfjs's source. Each must match, so another version of tfjs fails the build instead of losing one.

/** @type {(name: string) => [string, string][]} */
const makeReplaceable = (name) => [
  [
    `export function ${name}(`,
    `const slot = slotFor("${name}", upstream);\nexport function ${name}(...args) { return slot.body(...args); }\nfunction upstream(`,
  ],
];

/** Code that throws if `dtype` is int32 and cannot hold the values. @type {(dtype: string, values: string) => string} */
const checkInt32 = (dtype, values) => `if (${dtype} === "int32") replaceable.toInt32.body(${values});`;

/** @type {(text: string, code: string) => [string, string]} */
const insertBefore = (text, code) => [text, `${code}\n${text}`];

/** For kernel/tfjs/hints: where tfjs would give a wrong number for a slip. @type {Record<string, string[][]>} */
const SLIP_EDITS = {
  "tfjs-core/dist/util.js": [
    ["return new Int32Array(a);", "return toInt32.body(a);"],
    insertBefore(
      "function noConversionNeeded(",
      'const toInt32 = slotFor("toInt32", (a) => new Int32Array(a));',
    ),
  ],
  "tfjs-core/dist/tensor.js": [
    insertBefore("this.values[index] = value;", checkInt32("(value | 0) !== value && this.dtype", "[value]")),
    insertBefore("this.values = values || ", checkInt32("values && dtype", "values")),
  ],
  "tfjs-core/dist/ops/fill.js": [
    insertBefore("function fill(", 'const checkFillType = slotFor("checkFillType", () => {});'),
    insertBefore("const attrs =", `checkFillType.body(dtype); ${checkInt32("dtype", "[value]")}`),
  ],
  "tfjs-core/dist/ops/one_hot.js": [
    insertBefore("const attrs =", checkInt32("dtype", "[onValue, offValue]")),
  ],
  "tfjs-core/dist/ops/pad.js": [insertBefore("const attrs =", checkInt32("$x.dtype", "[constantValue]"))],
  "tfjs-core/dist/ops/range.js": [
    insertBefore(
      "const attrs =",
      checkInt32("dtype", "[start, start + Math.max(0, Math.ceil((stop - start) / step) - 1) * step]"),
    ),
  ],
  "tfjs-core/dist/ops/rand.js": [
    [
      "values[i] = randFunction();",
      `const value = randFunction(); ${checkInt32("(value | 0) !== value && dtype", "[value]")} values[i] = value;`,
    ],
  ],
  "tfjs-core/dist/ops/confusion_matrix.js": [
    ["= oneHot(cast(", "= labelRows.body(cast("],
    insertBefore("export const confusionMatrix", 'const labelRows = slotFor("labelRows", oneHot);'),
  ],
  "tfjs-core/dist/ops/in_top_k.js": [
    insertBefore("const [batch, size] =", "checkReadLabels.body(targetsVals, lastDim);"),
    insertBefore("export const inTopKAsync", 'const checkReadLabels = slotFor("checkReadLabels", () => {});'),
  ],
  "tfjs-layers/dist/metrics.js": [
    [
      "export function sparseCategoricalAccuracy(yTrue, yPred) {",
      `const checkedLabels = slotFor("checkedLabels", (labels) => labels);
      export function sparseCategoricalAccuracy(yTrue, yPred) {
        return tidy(() => matchLabels(checkedLabels.body(yTrue, yPred.shape.at(-1)), yPred));
      }
      function matchLabels(yTrue, yPred) {`,
    ],
  ],
  // A converted model keeps TensorFlow's meaning, where any index outside the depth gives a row of zeros.
  "tfjs-converter/dist/operations/executors/creation_executor.js": [
    [
      "ops.oneHot(indices,",
      `ops.oneHot(ops.where(ops.less(indices, ops.scalar(depth, "int32")),
        ops.maximum(indices, ops.scalar(-1, "int32")), ops.scalar(-1, "int32")),`,
    ],
  ],
};

/** Work that tfjs does for every tensor, and that few need. @type {string[][]} */
const LAZY_FIELDS = [
  ["this.strides = computeStrides(shape);\n        this.dataId", "this.dataId"],
  ["this.rankType = (this.rank < 5 ? this.rank.toString() : 'higher');", "this.scopeId = undefined;"],
  insertBefore(
    "get rank() {\n        return this.shape.length;\n    }\n    /**\n     * Returns a promise",
    `get strides() { return computeStrides(this.shape); }
    get rankType() { return this.rank < 5 ? this.rank.toString() : "higher"; }`,
  ),
  // It knows a tensor by three of its methods, which are slow to look up on every kind of object.
  [
    "return !!instance && instance.data != null",
    "return isPrototypeOf.call(tensorPrototype, instance) || !!instance && instance.data != null",
  ],
  insertBefore(
    "Object.defineProperty(Tensor, Symbol.hasInstance",
    "const { isPrototypeOf } = Object.prototype, tensorPrototype = Tensor.prototype;",
  ),
  [
    "export function getGlobalTensorClass() {",
    "let known;\nexport function getGlobalTensorClass() { if (known) return known;",
  ],
  ["return getGlobal('Tensor',", "return known = getGlobal('Tensor',"],
];

/** By file: the text to find, and what replaces it. @type {Record<string, string[][]>} */
export const EDITS = {
  ...SLIP_EDITS,
  "tfjs-core/dist/tensor.js": [...SLIP_EDITS["tfjs-core/dist/tensor.js"], ...LAZY_FIELDS],
  "tfjs-core/dist/ops/operation.js": [
    [
      "opName = opName + OP_SCOPE_SUFFIX;",
      "const plainName = opName, slot = slotFor(opName, fn); opName += OP_SCOPE_SUFFIX;",
    ],
    [
      "const result = fn(...args);",
      `const result = hooks.aroundOp(slot.body, args);
      if (result?.dtype === "bool") madeBool.body(plainName, args, result);`,
    ],
    insertBefore("export function op(", 'const madeBool = slotFor("madeBool", () => {});'),
  ],
  // In 3D, tfjs lets "same" padding go negative where the stride passes the filter, and so skips cells.
  "tfjs-core/dist/ops/conv_util.js": ["Depth", "Height", "Width"].map((axis) => {
    const padding = `(out${axis} - 1) * stride${axis} + filter${axis} - in${axis}`;
    return [`= ${padding};`, `= Math.max(0, ${padding});`];
  }),
  // kernel/data/csv splits the file into fields.
  "tfjs-data/dist/datasets/csv_dataset.js": [
    ["export class CSVDataset", 'const openCsv = slotFor("openCsv", () => {});\nexport class CSVDataset'],
    [
      "if (csvConfig.delimWhitespace) {",
      "openCsv.body(this, input, csvConfig); if (csvConfig.delimWhitespace) {",
    ],
  ],
  // Each launch looks its kernel up twice, and a new string must be hashed each time.
  "tfjs-core/dist/kernel_registry.js": [
    ["function makeKey(", "const keys = Object.create(null);\nfunction makeKey("],
    [
      "return `${backendName}_${kernelName}`;",
      "return ((keys[backendName] ??= Object.create(null))[kernelName] ??= `${backendName}_${kernelName}`);",
    ],
  ],
  "tfjs-core/dist/tensor_util.js": [
    // The method is the users' cast, which would widen a 16-bit tensor.
    ["[a.cast(dtype), b.cast(dtype)]", "[replaceable.cast.body(a, dtype), replaceable.cast.body(b, dtype)]"],
    // tfjs looks for tensors among the numbers of an array, one by one.
    [
      "export function getTensorsInContainer(",
      `export function getTensorsInContainer(result) { return containers.findTensors(result, Tensor); }
      function unusedSearch(`,
    ],
  ],
  "tfjs-data/dist/util/deep_clone.js": [
    [
      "else if (isIterable(item)) {",
      `else if (containers.isPlainData(item)) return { value: containers.copyPlainData(item), recurse: false };
      else if (!containers.isRawData(item) && isIterable(item)) {`,
    ],
  ],
  // At a logit of 0 these two take the slope of abs to be -1. It is 0, so they get -|x| in another way.
  "tfjs-core/dist/ops/losses/sigmoid_cross_entropy.js": [
    ["neg(abs($logits))", "sub(sub($logits, maxOutput), maxOutput)"],
  ],
  "tfjs-layers/dist/losses.js": [
    ["tfc.neg(tfc.abs(logits))", "tfc.sub(tfc.sub(logits, reluLogits), reluLogits)"],
    // The sparse loss checks its labels.
    ["tfc.oneHot(flatTarget,", "replaceable.labelRows.body(flatTarget,"],
  ],
  // tfjs leaves one layer's mask among the options of every later layer, also in other branches.
  "tfjs-layers/dist/engine/executor.js": [
    ["kwargs['mask'] = inputMasks[0];", ""],
    [
      "apply(inputValues, kwargs)",
      "apply(inputValues, maskExists ? { ...kwargs, mask: inputMasks[0] } : kwargs)",
    ],
  ],
  "tfjs-layers/dist/backend/tfjs_backend.js": [
    [
      "export function biasAdd(x, bias, dataFormat) {",
      `const layerBias = slotFor("layerBias", (bias) => bias);
      export function biasAdd(x, bias, dataFormat) {
        return tidy(() => addBias(x, layerBias.body(bias), dataFormat));
      }
      function addBias(x, bias, dataFormat) {`,
    ],
  ],
  "tfjs-core/dist/ops/zeros.js": makeReplaceable("zeros"),
  "tfjs-core/dist/ops/ones.js": makeReplaceable("ones"),
  "tfjs-core/dist/engine.js": [
    ["? ones(y.shape) :", "? hooks.aroundOp(() => replaceable.ones.body(y.shape), [y]) :"],
    ["const vals = util.makeZerosTypedArray(output.size, output.dtype);", ""],
    [
      "this.makeTensor(vals, output.shape, output.dtype)",
      "replaceable.zeros.body(output.shape, output.dtype)",
    ],
    // V8 puts a function that is assigned straight to a field in the old heap, where it would keep its step's tensors.
    ["tapeNode.gradient = (dys) => {", "tapeNode.gradient = !gradientsFunc ? undefined : (dys) => {"],
    ["gradMap[i] = () => grad;", "const gradient = () => grad; gradMap[i] = gradient;"],
    // Every op ends a scope, and nearly all give one tensor, which needs no search and no set.
    [
      "= getTensorsInContainer(result);",
      "= result instanceof Tensor || result == null ? NO_TENSORS : getTensorsInContainer(result);",
    ],
    [
      "new Set(tensorsToTrackInParent.map(t => t.id));",
      "tensorsToTrackInParent.length === 0 ? undefined : new Set(tensorsToTrackInParent.map(t => t.id));",
    ],
    [
      "!tensorsToTrackInParentSet.has(tensor.id)",
      "!(tensorsToTrackInParentSet?.has(tensor.id) ?? (result instanceof Tensor && tensor.id === result.id))",
    ],
    // tfjs's makes three closures.
    [
      "let result;\n        return this.scopedRun(() => this.startScope(name),",
      `let result;
      this.startScope(name);
      try {
        result = fn();
        if (result instanceof Promise) console.error("Cannot return a Promise inside of tidy.");
        return result;
      } finally {
        this.endScope(result);
      }
      this.scopedRun(() => this.startScope(name),`,
    ],
    [
      "tensorsToTrackInParent.forEach(tensor => {",
      `if (result instanceof Tensor) return void (!result.kept && result.scopeId === oldScope.id && this.track(result));
      tensorsToTrackInParent.forEach(tensor => {`,
    ],
    // Nearly every op adds an entry and deletes one, and a field of the key is much faster than a WeakMap.
    ["this.tensorInfo = new WeakMap();", "this.tensorInfo = new FieldMap();"],
    insertBefore(
      "class EngineState {",
      `const INFO = Symbol("tensorInfo"), NO_TENSORS = [];
      class FieldMap {
        get(key) { return key?.[INFO]; }
        has(key) { return key?.[INFO] !== undefined; }
        set(key, info) { key[INFO] = info; }
        delete(key) { key[INFO] = undefined; }
      }`,
    ),
    // Three places in the tape's work that kernel/tfjs/autograd takes over.
    [
      "class EngineState {",
      `const linkSaved = slotFor("linkSaved", () => {});
      const filterTape = slotFor("filterTape", getFilteredNodesXToY);
      const backward = slotFor("backpropagate", (xs, y, dy, tape) => {
        const sums = { [y.id]: dy };
        backpropagateGradients(sums, tape, (f) => ENGINE.tidy(f), add);
        return xs.map((x) => sums[x.id]);
      });
      class EngineState {`,
    ],
    ["backwardsFunc, saved, attrs);", "backwardsFunc, saved, attrs); linkSaved.body(saved);"],
    ["= getFilteredNodesXToY(", "= filterTape.body("],
    ["accumulatedGradientMap[y.id] =", "const dyOrOnes ="],
    [
      "backpropagateGradients(accumulatedGradientMap, filteredTape,",
      "const grads = backward.body(xs, y, dyOrOnes, filteredTape,",
    ],
    ["const grads = xs.map(x => accumulatedGradientMap[x.id]);", ""],
  ],
};
