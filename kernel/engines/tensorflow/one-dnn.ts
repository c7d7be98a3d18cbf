// TensorFlow's ops for oneDNN, Intel's library of kernels for processors. They have no stability promise.
import { c, takeBuffer } from "./c-api";
import { check, status } from "./status";

/** Ops for which TensorFlow may run oneDNN's, whose attributes are the same. */
export const ONEDNN_OPS: Record<string, string | undefined> = {
  MatMul: "_MklMatMul",
  BatchMatMulV2: "_MklBatchMatMulV2",
};

/** TensorFlow finds the kernel of such an op only by this label. */
export const labelOf = (op: string): string | undefined =>
  op.startsWith("_Mkl") ? "MklNameChangeOp" : undefined;

/** A build may lack it, whatever the variable says. */
export function usesOneDnn(): boolean {
  if (process.env.TF_ENABLE_ONEDNN_OPTS !== "1") return false;
  return takeBuffer(check(c.TF_GetRegisteredKernelsForOp("_MklNativeFusedMatMul", status()))).length > 0;
}
