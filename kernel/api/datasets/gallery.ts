// Images with captions, as HTML that needs no script.
import type { MimeBundle } from "../../session/output";
import { escapeHtml } from "../../shared/escape";
import { encodePng } from "../pictures/png";
import { PIXELS, SIDE } from "./catalogue";

const SHOWN_PIXELS = 3 * SIDE;

export function gallery(images: Uint8Array, captions: string[]): MimeBundle {
  const figures = captions.map(escapeHtml).map((caption, index) => {
    const png = encodePng(images.subarray(index * PIXELS, (index + 1) * PIXELS), SIDE, SIDE, 1).toString(
      "base64",
    );
    const size = `width="${SHOWN_PIXELS}" height="${SHOWN_PIXELS}" style="image-rendering:pixelated;margin:0"`;
    const image = `<img alt="${caption}" ${size} src="data:image/png;base64,${png}">`;
    return `<div style="display:inline-block;margin:4px;text-align:center">${image}<br>${caption}</div>`;
  });
  return { "text/plain": `Images: ${captions.join(", ")}`, "text/html": `<div>${figures.join("")}</div>` };
}
