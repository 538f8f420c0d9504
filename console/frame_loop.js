// Plays an alert's frames as a loop. A distant plume is easier to see by its motion, so every frame
// is cropped to the same region.
import { fetchImage } from "./client.js";
import { createGroup, h, setChildren } from "./dom.js";
import { formatTime } from "./format.js";
import { createButton, createToggle } from "./forms.js";
import { computeZoomRegion, createCanvas, drawBox, drawImage, FULL_REGION } from "./images.js";

const FRAME_MS = 500;
/** The last frame shows this many times longer, which marks the end of the loop. */
const LAST_FRAME_TICKS = 3;

/** Fetches each frame once, and frees those that leave the loop. @param {() => void} onLoad */
function createFrameCache(onLoad) {
  /** @type {Map<string, TimedImage | Error | null>} */
  const images = new Map();
  const getKey = (/** @type {LoopFrame} */ frame) => `${frame.path} ${frame.time}`;
  /** @param {LoopFrame} frame */
  const load = async (frame) => {
    images.set(getKey(frame), null);
    const image = await fetchImage("GET", frame.path).catch((/** @type {Error} */ error) => error);
    if (images.has(getKey(frame))) images.set(getKey(frame), image);
    onLoad();
  };
  return {
    /** Returns null while the frame loads. @param {LoopFrame} frame */
    get: (frame) => images.get(getKey(frame)) ?? null,
    /** @param {LoopFrame[]} frames */
    setFrames(frames) {
      const keys = new Set(frames.map(getKey));
      for (const [key, image] of images) {
        if (keys.has(key) && !(image instanceof Error)) continue;
        if (image instanceof ImageBitmap) image.close();
        images.delete(key);
      }
      // The newest frame matters most, and a phone's connection may be slow.
      for (const frame of frames.toReversed()) if (!images.has(getKey(frame))) load(frame);
    },
  };
}

/** @param {AbortSignal} signal */
export function createFrameLoop(signal) {
  const canvas = createCanvas("The alert's frames");
  const caption = h("figcaption");
  const slider = h("input", { type: "range", min: "0", ariaLabel: "Frame" });
  /** @type {LoopFrame[]} */
  let frames = [];
  let zoomRegion = FULL_REGION;
  let [index, tickCount, isZoomed, showsBox] = [0, 0, true, true];
  let isPlaying = !matchMedia("(prefers-reduced-motion: reduce)").matches;

  const draw = () => {
    const frame = frames[index];
    Object.assign(slider, { max: frames.length - 1, value: index });
    if (!frame) return setChildren(caption, "No frames are stored for this alert.");
    const image = cache.get(frame);
    const time = (image instanceof ImageBitmap && image.time) || frame.time;
    const text = `${index + 1} of ${frames.length} · ${formatTime(time)} · ${frame.description}`;
    setChildren(caption, text, image instanceof Error && ` · no image: ${image.message}`);
    if (!(image instanceof ImageBitmap)) return canvas.getContext("2d")?.reset();
    const region = isZoomed ? zoomRegion : FULL_REGION;
    const context = drawImage(canvas, image, region);
    // The snapshot may already be a newer frame than the one that the box belongs to.
    const isSameFrame = Math.abs(Date.parse(time) - Date.parse(frame.time)) < 1000;
    if (showsBox && frame.box && isSameFrame) drawBox(context, frame.box, { region });
  };
  const cache = createFrameCache(draw);
  /** @param {number} newIndex wraps around */
  const showFrame = (newIndex) => {
    [index, tickCount] = [(newIndex + frames.length) % frames.length || 0, 0];
    draw();
  };
  /** @param {number} newIndex */
  const pauseAt = (newIndex) => {
    isPlaying = false;
    playButton.ariaPressed = "false";
    showFrame(newIndex);
  };
  const advance = () => {
    const holdTicks = index === frames.length - 1 ? LAST_FRAME_TICKS : 1;
    if (!isPlaying || ++tickCount < holdTicks) return;
    const isLoaded = frames.map((frame) => cache.get(frame) instanceof ImageBitmap);
    const nextIndex = isLoaded.indexOf(true, index + 1);
    showFrame(nextIndex < 0 ? isLoaded.indexOf(true) : nextIndex);
  };
  const timer = setInterval(advance, FRAME_MS);
  signal.addEventListener("abort", () => {
    clearInterval(timer);
    cache.setFrames([]);
  });

  slider.oninput = () => pauseAt(slider.valueAsNumber);
  const playButton = createToggle(
    "Play",
    isPlaying,
    (value) => {
      isPlaying = value;
    },
    "P",
  );
  const controls = [
    playButton,
    createButton("Earlier", () => pauseAt(index - 1), "ArrowLeft"),
    createButton("Later", () => pauseAt(index + 1), "ArrowRight"),
    createToggle(
      "Zoom",
      isZoomed,
      (value) => {
        isZoomed = value;
        draw();
      },
      "Z",
    ),
    createToggle(
      "Box",
      showsBox,
      (value) => {
        showsBox = value;
        draw();
      },
      "B",
    ),
  ];
  /** @param {LoopFrame[]} newFrames @param {Box} extent around every detection, in fractions */
  const update = (newFrames, extent) => {
    const isFirstUpdate = frames.length === 0;
    [frames, zoomRegion] = [newFrames, computeZoomRegion(extent)];
    cache.setFrames(frames);
    showFrame(isFirstUpdate ? -1 : Math.min(index, frames.length - 1));
  };
  const figure = h("figure", { className: "loop" }, canvas, caption);
  return { element: h("div", {}, figure, slider, createGroup("row compact", controls)), update };
}
