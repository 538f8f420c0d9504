// Formats numbers and times for display.

const COMPASS_POINTS = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"];
/** toLocaleString() would build one for each call. */
const TIME_FORMAT = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });

/** @param {unknown} fraction */
export function formatPercent(fraction) {
  return typeof fraction === "number" ? `${(100 * fraction).toFixed(1)}%` : "–";
}

/** @param {string | null} time in RFC 3339 */
export function formatTime(time) {
  return time ? TIME_FORMAT.format(new Date(time)) : "never";
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  if (seconds < 100) return `${Math.round(seconds)} s`;
  if (seconds < 100 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/** @param {number} degrees clockwise from north */
export function formatBearing(degrees) {
  return `${degrees.toFixed(1)}° ${COMPASS_POINTS[Math.round(degrees / 45) % 8]}`;
}

/** @param {number} meters */
export function formatDistance(meters) {
  return meters < 1000 ? `${Math.round(meters)} m` : `${Number((meters / 1000).toFixed(1))} km`;
}

/** @param {Incident} incident */
export function formatIncidentPosition({ latitude, longitude, radius_meters }) {
  if (latitude === null || longitude === null) return "no position";
  return `${latitude.toFixed(5)}, ${longitude.toFixed(5)} ± ${formatDistance(radius_meters ?? 0)}`;
}
