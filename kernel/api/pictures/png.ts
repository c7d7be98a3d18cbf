import { crc32, deflateSync } from "node:zlib";

const SIGNATURE = Buffer.from("89504e470d0a1a0a", "hex");
/** PNG's code for grey, RGB and RGBA, by the number of channels. */
const COLOUR_TYPES: Record<number, number> = { 1: 0, 3: 2, 4: 6 };

/** `pixels` has a byte for each channel, row by row. */
export function encodePng(pixels: Uint8Array, width: number, height: number, channels: number): Buffer {
  const stride = width * channels;
  // Each row starts with its filter, 0 for none.
  const rows = Buffer.alloc(height * (stride + 1));
  for (let row = 0; row < height; row++)
    rows.set(pixels.subarray(row * stride, (row + 1) * stride), row * (stride + 1) + 1);
  const format = Buffer.from([8, COLOUR_TYPES[channels], 0, 0, 0]);
  return Buffer.concat([
    SIGNATURE,
    chunk("IHDR", Buffer.concat([uint32(width), uint32(height), format])),
    chunk("IDAT", deflateSync(rows)),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

function chunk(type: string, data: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
