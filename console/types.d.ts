// The parts of openapi.yaml's schemas that the console reads.
interface Box {
  x_min: number;
  y_min: number;
  x_max: number;
  y_max: number;
}
interface Detection {
  label: string;
  score: number;
  box: Box;
}
interface Detections {
  model: string;
  width: number;
  height: number;
  fire_probability: number;
  detections: Detection[];
}
interface Metrics {
  [score: string]: unknown;
  confusion?: number[][];
  precision_recall?: Record<string, number[]>;
}
interface ModelCard {
  name: string;
  version: number;
  promoted: boolean;
  architecture: string;
  backbone: string;
  classes?: string[];
  precision?: string;
  job_id?: number | null;
  baseline?: Baseline;
  metrics?: Metrics;
}
interface Dataset {
  name: string;
  version: number;
  images: number;
  format: string;
  classes: string[];
  located_classes: string[];
  warning_count: number;
  splits: Record<string, { images: number; boxes: number; masks: number; negatives: number }>;
  warnings: { file: string; line: number | null; message: string }[];
}
interface LabeledBox {
  label: string;
  box: Box;
}
interface Sample extends Size {
  number: number;
  name: string;
  split: string;
  image: string;
  label: string | null;
  boxes: LabeledBox[] | null;
  labeled_by?: string | null;
}
interface ErrorItem extends Size {
  dataset: string;
  number: number;
  name: string;
  image: string;
  ground_truth: { label: string | null; boxes: LabeledBox[] | null };
  prediction: {
    label?: string;
    score?: number;
    mask_iou?: number | null;
    detections?: Detection[];
  };
}
interface ErrorPage extends ListPage<ErrorItem> {
  total: number;
  min_score?: number | null;
}
interface Baseline {
  model: string;
  metrics: Metrics;
  worse_scores?: string[];
}
interface Job {
  id: number;
  kind: string;
  state: string;
  error: string | null;
  created_at: string;
  progress: { epoch: number; fraction: number; images_per_second?: number; eta_seconds?: number };
  result: {
    model?: string;
    dataset?: string;
    metrics?: Metrics;
    baseline?: Baseline;
    warnings?: string[];
  } | null;
  settings: {
    model?: string;
    dataset?: string;
    datasets?: string[];
    cameras?: string[];
    architecture?: string;
    classes?: string[];
  };
}
interface Series {
  steps: Record<string, number>[];
  epochs: Record<string, number>[];
}
interface ViewSettings {
  ignore_zones?: Box[];
  azimuth?: number;
  field_of_view?: number;
}
interface CameraSettings extends ViewSettings {
  [name: string]: unknown;
  latitude?: number;
  longitude?: number;
  views?: (ViewSettings & { name: string })[];
}
interface Camera {
  name: string;
  status: string;
  error: string | null;
  frames: number;
  dropped_frames: number;
  moving: boolean;
  open_alerts: number;
  last_frame_time: string | null;
  views: { name: string; last_frame_time: string | null }[];
  settings: CameraSettings;
}
interface StoredFrame extends Size {
  time: string;
  image: string;
}
interface Evidence extends Detection, StoredFrame {}
interface Alert extends Detection, Size {
  id: number;
  camera: string;
  view: string | null;
  state: string;
  extent: Box;
  bearing: number | null;
  latitude?: number | null;
  longitude?: number | null;
  model: string;
  sightings: number;
  first_seen: string;
  last_seen: string;
  opened_at: string;
  closed_at: string | null;
  close_reason: string | null;
  verdict: string | null;
  dataset: string | null;
  preceding_frames: StoredFrame[];
  evidence: Evidence[];
}
interface Bearing extends Position {
  alert: number;
  camera: string;
  bearing: number;
  state: string;
  verdict: string | null;
}
interface Incident {
  id: number;
  latitude: number | null;
  longitude: number | null;
  radius_meters: number | null;
  alerts: number[];
  bearings: Bearing[];
  created_at: string;
}
interface Webhook {
  id: number;
  name: string | null;
  format: string;
  url: string;
  events: string[] | null;
  enabled: boolean;
  pending: number;
}
interface Delivery {
  type: string;
  state: string;
  attempts: number;
  last_attempt_at: string | null;
  error: string | null;
}
interface ServerSettings {
  public_url: string | null;
  tile_url: string | null;
  tile_attribution: string | null;
  mqtt: { url: string; connected: boolean; error: string | null } | null;
}
interface ListPage<Item> {
  items: Item[];
  next: string | null;
}

// The console's own types.
interface Point {
  x: number;
  y: number;
}
interface Size {
  width: number;
  height: number;
}
interface Position {
  latitude: number;
  longitude: number;
}
interface Situation {
  cameras: Camera[];
  alerts: Alert[];
  incidents: Incident[];
}
/** `box` is in fractions of the frame. */
interface LoopFrame {
  path: string;
  time: string;
  description: string;
  box: Box | null;
}
interface ImageSource {
  path: string;
  region?: Box;
  decorate?: (context: CanvasRenderingContext2D, time: string | null) => void;
}
type TimedImage = ImageBitmap & { time: string | null };
type Viewport = import("./map_viewport.js").Viewport;
type Child = Node | string | number | null | undefined | false | Child[];
/** `signal` aborts when the user leaves the page. */
type Page = (argument: string, signal: AbortSignal, parameters: URLSearchParams) => Promise<Child>;
