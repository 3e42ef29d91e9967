// Paints the frames that draw_lists.h describes. It sets the pixels itself, as OpenGL would: that is
// quick for rectangles and glyphs, and works where a browser has no WebGL.

const RECTANGLE = 0;
const GLYPH = 1;
const SHAPE_LENGTHS = [1, 6, 8];
const SUBPIXELS = 16;

class NumberReader {
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  next() {
    let bits = 0;
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) {
      byte = this.bytes[this.at++];
      bits |= (byte & 127) << shift;
    }
    return (bits >>> 1) ^ -(bits & 1);
  }

  several(count) {
    const numbers = new Int32Array(count);
    for (let i = 0; i < count; i++) numbers[i] = this.next();
    return numbers;
  }
}

function readChunk(reader) {
  const [left, top, right, bottom] = reader.several(4);
  const shapes = Array.from({ length: reader.next() }, () => {
    const kind = reader.next();
    return { kind, numbers: reader.several(SHAPE_LENGTHS[kind]) };
  });
  const colors = reader.several(reader.next());
  const count = reader.next();
  const [shape, color, x, y, width] = Array.from({ length: 5 }, () => reader.several(count));
  for (let i = 1; i < count; i++) {
    x[i] += x[i - 1] + width[i - 1];
    y[i] += y[i - 1];
  }
  return { clip: { left, top, right, bottom }, shapes, colors, count, shape, color, x, y, width };
}

function overlap(a, b) {
  return {
    left: Math.max(a.left, b.left),
    top: Math.max(a.top, b.top),
    right: Math.min(a.right, b.right),
    bottom: Math.min(a.bottom, b.bottom),
  };
}

function isEmpty(box) {
  return box.left >= box.right || box.top >= box.bottom;
}

// `alpha` is from 0 to 255. Red and blue are mixed in one multiplication.
function blend(under, over, alpha) {
  const share = alpha + (alpha >> 7);
  const rest = 256 - share;
  const redBlue = Math.imul(over & 0xff00ff, share) + Math.imul(under & 0xff00ff, rest) + 0x800080;
  const green = Math.imul(over & 0xff00, share) + Math.imul(under & 0xff00, rest) + 0x8000;
  return 0xff000000 | ((redBlue >> 8) & 0xff00ff) | ((green >> 8) & 0xff00);
}

class Painter {
  constructor(canvas) {
    this.context = canvas.getContext("2d", { alpha: false });
    this.width = this.height = 0;
    this.chunks = [];
    this.painted = [];
  }

  setAtlas(coverage, width) {
    this.atlas = coverage;
    this.atlasWidth = width;
  }

  // Every frame is read, since the next refers to it, but only the latest is painted.
  read(bytes) {
    if (bytes.length === 0) return;
    const reader = new NumberReader(bytes);
    this.chunks = Array.from({ length: reader.next() }, () => {
      const known = reader.next();
      return known < 0 ? readChunk(reader) : this.chunks[known];
    });
  }

  // Around all chunks but those that both frames have, in the same order.
  changedArea() {
    const [before, now] = [new Set(this.painted), new Set(this.chunks)];
    const keptBefore = this.painted.filter((chunk) => now.has(chunk));
    const keptNow = this.chunks.filter((chunk) => before.has(chunk));
    const clips = [
      ...this.painted.filter((chunk) => !now.has(chunk)),
      ...this.chunks.filter((chunk) => !before.has(chunk)),
      ...keptBefore.filter((chunk, i) => chunk !== keptNow[i]),
      ...keptNow.filter((chunk, i) => chunk !== keptBefore[i]),
    ].map((chunk) => chunk.clip);
    return {
      left: Math.min(...clips.map((clip) => clip.left)),
      top: Math.min(...clips.map((clip) => clip.top)),
      right: Math.max(...clips.map((clip) => clip.right)),
      bottom: Math.max(...clips.map((clip) => clip.bottom)),
    };
  }

  paint(width, height) {
    if (width !== this.width || height !== this.height) {
      Object.assign(this.context.canvas, { width, height });
      Object.assign(this, { width, height, image: new ImageData(width, height), painted: [] });
      this.pixels = new Int32Array(this.image.data.buffer);
    }
    const area = overlap(this.changedArea(), { left: 0, top: 0, right: width, bottom: height });
    this.painted = this.chunks;
    if (isEmpty(area)) return;
    for (const chunk of this.chunks) {
      const clip = overlap(chunk.clip, area);
      if (!isEmpty(clip)) this.paintChunk(chunk, clip);
    }
    const { left, top, right, bottom } = area;
    this.context.putImageData(this.image, 0, 0, left, top, right - left, bottom - top);
  }

  paintChunk(chunk, clip) {
    for (let i = 0; i < chunk.count; i++) {
      const { kind, numbers } = chunk.shapes[chunk.shape[i]];
      const color = chunk.colors[chunk.color[i]];
      const x = chunk.x[i];
      const y = chunk.y[i];
      if (kind === RECTANGLE) {
        const left = Math.max(x, clip.left);
        const right = Math.min(x + chunk.width[i], clip.right);
        const bottom = Math.min(y + numbers[0], clip.bottom);
        if (left < right) this.fill(left, Math.max(y, clip.top), right, bottom, color);
      } else if (kind === GLYPH) {
        this.paintGlyph(x, y, numbers, color, clip);
      } else {
        this.paintTriangle(x, y, numbers, color, clip);
      }
    }
  }

  fill(left, top, right, bottom, color) {
    const SHORTEST_NATIVE_FILL = 32; // The call costs about as much as setting these.
    const { pixels, width } = this;
    const alpha = color >>> 24;
    const length = right - left;
    for (let start = top * width + left; start < bottom * width; start += width) {
      const end = start + length;
      if (alpha < 255) {
        for (let at = start; at < end; at++) pixels[at] = blend(pixels[at], color, alpha);
      } else if (length < SHORTEST_NATIVE_FILL) {
        for (let at = start; at < end; at++) pixels[at] = color;
      } else {
        pixels.fill(color, start, end);
      }
    }
  }

  paintGlyph(x, y, numbers, color, clip) {
    const { pixels, atlas } = this;
    const alpha = color >>> 24;
    const stepX = numbers[4] / numbers[0];
    const stepY = numbers[5] / numbers[1];
    const right = Math.min(x + numbers[0], clip.right);
    const bottom = Math.min(y + numbers[1], clip.bottom);
    for (let row = Math.max(y, clip.top); row < bottom; row++) {
      const from = (numbers[3] + (((row - y + 0.5) * stepY) | 0)) * this.atlasWidth + numbers[2];
      for (let column = Math.max(x, clip.left); column < right; column++) {
        const coverage = atlas[from + (((column - x + 0.5) * stepX) | 0)];
        const at = row * this.width + column;
        if (coverage > 0) pixels[at] = blend(pixels[at], color, ((coverage * alpha) / 255) | 0);
      }
    }
  }

  // It covers the pixels whose middles are inside. One on an edge goes to one triangle only.
  paintTriangle(x, y, numbers, color, clip) {
    const ax = numbers[0] / SUBPIXELS - 0.5;
    const ay = numbers[1] / SUBPIXELS - 0.5;
    const bx = numbers[2] / SUBPIXELS - 0.5;
    const by = numbers[3] / SUBPIXELS - 0.5;
    const cx = numbers[4] / SUBPIXELS - 0.5;
    const cy = numbers[5] / SUBPIXELS - 0.5;
    const area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay);
    const bottom = Math.min(y + Math.floor(Math.max(ay, by, cy)) + 1, clip.bottom);
    for (let row = Math.max(y + Math.floor(Math.min(ay, by, cy)) + 1, clip.top); row < bottom; row++) {
      const level = row - y;
      // The row crosses two of the three edges, and the third gives NaN.
      const ab = crossing(ax, ay, bx, by, level);
      const bc = crossing(bx, by, cx, cy, level);
      const ca = crossing(cx, cy, ax, ay, level);
      const one = Number.isNaN(ab) ? ca : ab;
      const other = Number.isNaN(bc) ? ca : bc;
      const left = Math.max(x + Math.ceil(Math.min(one, other)), clip.left) | 0;
      const right = Math.min(x + Math.ceil(Math.max(one, other)), clip.right) | 0;
      if (left >= right) continue;
      if (numbers[6] === 0 && numbers[7] === 0) {
        this.fill(left, row, right, row + 1, color);
        continue;
      }
      for (let column = left; column < right; column++) {
        const toB = ((column - x - ax) * (cy - ay) - (cx - ax) * (level - ay)) / area;
        const toC = ((bx - ax) * (level - ay) - (column - x - ax) * (by - ay)) / area;
        const mixed = between(color, color ^ numbers[6], color ^ numbers[7], toB, toC);
        const at = row * this.width + column;
        this.pixels[at] = blend(this.pixels[at], mixed, mixed >>> 24);
      }
    }
  }
}

// Worked out from the upper end, so that two triangles that share the edge agree exactly.
function crossing(fromX, fromY, toX, toY, level) {
  if (fromY > toY) return crossing(toX, toY, fromX, fromY, level);
  if (level <= fromY || level > toY) return NaN;
  return fromX + ((level - fromY) * (toX - fromX)) / (toY - fromY);
}

function between(a, b, c, toB, toC) {
  let color = 0;
  for (let shift = 0; shift < 32; shift += 8) {
    const first = (a >> shift) & 255;
    const value = first + (((b >> shift) & 255) - first) * toB + (((c >> shift) & 255) - first) * toC;
    color |= Math.min(Math.max(Math.round(value), 0), 255) << shift;
  }
  return color;
}
