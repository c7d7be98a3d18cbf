// A function for a card. TensorFlow would put a copy, and with it a wait, on each edge that joins the
// card's memory to the host's. It would do so out of a profile's sight, so no such edge is made.
import { FunctionBuilder } from "../function";
import { bitcast, type Native, type OpAttrs } from "../../../core/ops";
import { keepOnCard } from "./integers";
import { READS_BACK, type Registry } from "./registry";

/** The op cannot run without waiting for the card. */
export class CardFunctionBuilder extends FunctionBuilder {
  override readonly onCard = true;

  constructor(private readonly registry: Registry) {
    super(true);
  }

  override all(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native[] {
    const rerouted = keepOnCard(this, this.registry, op, inputs, attrs);
    if (rerouted) return rerouted;
    const { hostInputs, hostOutputs } = this.registry.require(op, inputs, attrs);
    const readsBack = inputs.some(({ buffer }, index) => hostInputs[index] && !buffer.literal);
    if (readsBack || hostOutputs.includes(true) || READS_BACK.has(op))
      throw new Error(`${op} needs the host`);
    return super.all(
      op,
      inputs.map((input, index) => (input.buffer.literal ? this.placed(input, hostInputs[index]) : input)),
      attrs,
    );
  }

  /** A plain constant lies in host memory if it is int32, and otherwise on the card. */
  private placed(value: Native, onHost: boolean): Native {
    if (onHost === (value.dtype === "int32")) return value;
    if (onHost) return this.constant(value, "HostConst");
    return bitcast(this, this.constant({ ...value, dtype: "float32" }), "int32");
  }
}
