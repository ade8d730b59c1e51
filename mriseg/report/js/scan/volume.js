// Unpacks what viewer.py packed, into one array for each layer. A voxel is three indices along the file's axes.
import { pageData } from "../dom.js";

export const [TISSUES, STRUCTURES, PARCELS] = ["dseg", "desc-structures_dseg", "desc-cortex_dseg"];
export const LESIONS = "label-lesion_mask";
const RARE = 255;

export const volume = pageData();
export const sizes = volume.picks.map((pick) => pick.length);
export const strides = [1, sizes[0], sizes[0] * sizes[1]];
const total = strides[2] * sizes[2];

export const offsetOf = (voxel) => voxel[0] + strides[1] * voxel[1] + strides[2] * voxel[2];

const blocksOf = (name) =>
  [...document.querySelectorAll(`[data-block="${name}"]`)].map(({ textContent }) => {
    const text = atob(textContent);
    const bytes = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
    return new Blob([bytes]);
  });

async function unzipped(name) {
  const [block] = blocksOf(name);
  if (!block) return null;
  const stream = block.stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function greysOf(contrast) {
  const greys = new Uint8Array(total);
  let filled = 0;
  for (const strip of await Promise.all(blocksOf(`scan ${contrast}`).map((block) => createImageBitmap(block)))) {
    const context = new OffscreenCanvas(strip.width, strip.height).getContext("2d", { willReadFrequently: true });
    context.drawImage(strip, 0, 0);
    const { data } = context.getImageData(0, 0, strip.width, strip.height);
    for (let index = 0; index < data.length; index += 4) greys[filled++] = data[index];
  }
  return greys;
}

function unpackedBits(bits) {
  const mask = new Uint8Array(total);
  for (let offset = 0; offset < total; offset++) mask[offset] = bits[offset >> 3] >> (7 - offset % 8) & 1;
  return mask;
}

/** From the values of the lowest label's voxels, then the next label's, and so on. */
function spreadByTissue(bytes, tissues) {
  const next = new Uint32Array(257);
  for (let offset = 0; offset < total; offset++) if (tissues[offset]) next[tissues[offset] + 1]++;
  for (let label = 1; label <= 256; label++) next[label] += next[label - 1];
  const values = bytes.length > next[256] ? new Uint32Array(bytes.buffer) : bytes;
  const spread = new values.constructor(total);
  for (let offset = 0; offset < total; offset++) if (tissues[offset]) spread[offset] = values[next[tissues[offset]]++];
  return spread;
}

export async function unpack(nContrasts) {
  const names = ["brain", "codes", "rare codes", "table", "edits", "atypical", LESIONS, STRUCTURES, PARCELS];
  const [scans, [brainBits, codes, rare, tableText, edits, atypical, lesions, ...areas]] = await Promise.all([
    Promise.all(Array.from({ length: nContrasts }, (_, contrast) => greysOf(contrast))),
    Promise.all(names.map(unzipped)),
  ]);
  const table = JSON.parse(new TextDecoder().decode(tableText));
  const [brain, reasons, nRare] = [unpackedBits(brainBits), new Uint32Array(total), rare.length / 3];
  const [tissues, uncertainty, misfit] = [0, 0, 0].map(() => new Uint8Array(total));
  for (let offset = 0, read = 0, readRare = 0; offset < total; offset++) {
    if (!brain[offset]) continue;
    let code = codes[read];
    if (code === RARE) code = rare[readRare] | rare[readRare + nRare] << 8 | rare[readRare++ + 2 * nRare] << 16;
    reasons[offset] = table.reason[code];
    tissues[offset] = table.labels[reasons[offset]] ^ edits[read];
    uncertainty[offset] = table.uncertainty[code];
    misfit[offset] = atypical[read++];
  }
  const [structures, parcels] = areas.map((bytes) => bytes && spreadByTissue(bytes, tissues));
  return {
    scans,
    layers: {
      [TISSUES]: tissues,
      [STRUCTURES]: structures,
      [PARCELS]: parcels,
      [LESIONS]: lesions && unpackedBits(lesions),
      uncertainty,
      atypical: misfit,
    },
    reasonAt: (offset) => ({ sentence: table.sentences[reasons[offset]], label: table.labels[reasons[offset]] }),
  };
}

/** The voxel with one of `wanted` that lies nearest to their centre, or null. Every `step`th voxel is tried. */
export function middleOf(values, wanted, step = 1) {
  const offsets = [];
  for (let offset = 0; offset < total; offset += step) if (wanted.has(values[offset])) offsets.push(offset);
  const voxels = offsets.map((offset) => sizes.map((size, axis) => Math.floor(offset / strides[axis]) % size));
  const centre = sizes.map((_, axis) => voxels.reduce((sum, voxel) => sum + voxel[axis], 0) / voxels.length);
  const distance = (voxel) => Math.hypot(...voxel.map((index, axis) => (index - centre[axis]) * volume.spacing[axis]));
  return voxels.reduce((best, voxel) => best && distance(best) <= distance(voxel) ? best : voxel, null);
}
