import { DEVICE_NAMES } from "../../devices/catalogue/names";

/** Each word that names a setting, with the values to offer for it. */
export const SETTINGS = {
  sync: ["on", "off"],
  strict: ["on", "off"],
  waits: ["allow", "warn", "error"],
  limit: ["512MB", "1GB", "off"],
  precision: ["fp32", "tf32", "bf16", "fp16"],
  reset: [],
  doctor: [],
  bench: DEVICE_NAMES,
} as const;
