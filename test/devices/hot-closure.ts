// A program that drops a tensor just as V8 begins to optimise the closure that used it. Prints how many orphans are found.
import * as tf from "@tensorflow/tfjs";
import { useDevice } from "../../kernel/api";
import { findOrphans } from "../../kernel/devices/memory/orphans";

function useAndDrop() {
  const x = tf.ones([4]);
  const add = (sum) => {
    for (let i = 0; i < 50; i++) sum += x.size;
    return sum;
  };
  Array.from({ length: 20_000 }).reduce(add, 0);
}

useDevice("meta:t4");
useAndDrop();
console.log(findOrphans().size);
