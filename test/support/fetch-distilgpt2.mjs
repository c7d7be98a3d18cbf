// Downloads the model of examples/distilgpt2.ipynb, once, with devicelab's own client: distilbert/distilgpt2
// (Apache 2.0), 353 MB. Build first.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

process.env.HF_HUB_CACHE = fileURLToPath(new URL("../../.devicelab/models/hub", import.meta.url));
const { hubFile } = createRequire(import.meta.url)("../../dist/standalone.cjs");

for (const file of ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"])
  await hubFile(`hf:distilbert/distilgpt2/${file}`);
