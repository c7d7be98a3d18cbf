// Importing this makes tfjs run on devicelab's devices.
import { inspect } from "node:util";
import * as tf from "@tensorflow/tfjs";
import { engine, internals, wrap } from "./internals";
import { UsageError } from "../session/errors";
import { releaseMemoryWhenIdle } from "../session/idle-memory";
import { note } from "../session/output";
import { cursor } from "../session/position";
import { inspectTensor } from "./backend/tensor-text";
import { reclaimIfGrown } from "../devices/memory/auto-free";
import { connectEngines } from "../devices/device";
import { openEngine } from "../devices/catalogue/engines";
import { onDeviceChange } from "../devices";
import { tensorRecords } from "../devices/memory/tensors";
import { BACKEND, DeviceBackend, isOurBackend, registerKernel } from "./backend";
import { changes } from "./backend/inspect";
import { addAutocast } from "./backend/autocast";
import { addFormats, launchCast } from "./backend/formats";
import { addCommitment } from "./backend/commitment";
import { createOnDevices } from "./backend/creation";
import { followCommitted } from "./backend/follow";
import { installGradients } from "./autograd";
import { followKeras } from "./layers/keras";
import { manageModels } from "./layers/models";
import { refuseSlips } from "./hints";
import { trackOrigins } from "./backend/origins";
import { manageOrphans } from "./backend/orphans";
import { FitProgress } from "./layers/progress";
import { addRecovery } from "./backend/recovery";
import { loadSavedMetrics } from "./layers/saved-metrics";
import { shuffleByMathRandom } from "./random/seed";
import { addTensorMethods } from "./backend/tensor-methods";
import "./types";
import { manageVariables } from "./backend/variables";

function recordTensors(): void {
  wrap(engine, "trackTensor", (upstream) => (tensor, backend) => {
    upstream.call(engine, tensor, backend);
    const { id, dataId: data, dtype, size } = tensor;
    const variable = (tensor as tf.Variable).assign !== undefined;
    tensorRecords.add({ id, data, dtype, size, variable, sourceLine: cursor.sourceLine, tensor });
    if (variable) changes.variables++;
    reclaimIfGrown();
  });
  wrap(engine, "disposeTensor", (upstream) => (tensor) => {
    // tfjs lets a variable be disposed of twice, which would free data that another tensor shares.
    if (tensorRecords.delete(tensor.id)) upstream.call(engine, tensor);
  });
}

function explainOtherBackends(): void {
  wrap(engine, "setBackend", (upstream) => async (name) => {
    if (!tf.findBackendFactory(name)) {
      throw new UsageError(
        `Backend name '${name}' not found in registry. Choose where tensors run with %device.`,
      );
    }
    if (name === "cpu" && isOurBackend()) {
      note(
        'tf.setBackend("cpu") selects plain JavaScript, which is far slower than the cpu device, and which ' +
          "%profile and %memory cannot see. For the processor, use %device cpu",
      );
      // Otherwise it prints advice to install tfjs-node, on stderr.
      Object.assign(tf.findBackend(name), { firstUse: false });
    }
    return upstream.call(engine, name);
  });
  onDeviceChange(() => {
    if (!isOurBackend()) void tf.setBackend(BACKEND);
  });
}

connectEngines(openEngine);
for (const { kernelName } of tf.getKernelsForBackend("cpu"))
  registerKernel(kernelName, kernelName === "Cast" ? launchCast : undefined);
registerKernel("Random");
tf.registerBackend(BACKEND, () => new DeviceBackend(), 3);
void tf.setBackend(BACKEND);
// No two of them wrap the same method, but `addRecovery` must follow `installGradients`, whose `gradients` it calls.
recordTensors();
explainOtherBackends();
createOnDevices();
addCommitment();
addFormats();
addAutocast();
followCommitted();
manageVariables();
manageOrphans();
installGradients();
manageModels();
followKeras();
addTensorMethods();
shuffleByMathRandom();
trackOrigins();
addRecovery();
refuseSlips();
loadSavedMetrics();
releaseMemoryWhenIdle();
tf.io.registerLoadRouter(internals.nodeFileSystemRouter);
tf.io.registerSaveRouter(internals.nodeFileSystemRouter);
tf.registerCallbackConstructor(1, FitProgress as never);
Object.assign(tf.Tensor.prototype, { [inspect.custom]: inspectTensor });
