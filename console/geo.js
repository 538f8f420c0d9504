// Spherical geometry and the Web Mercator projection. Angles are in degrees.
import { clamp } from "./images.js";

const EARTH_RADIUS_METERS = 6_371_008.8;
const MAX_LATITUDE = 85.0511;
const RADIANS = Math.PI / 180;

/**
 * @template {{latitude?: unknown, longitude?: unknown}} Item
 * @param {Item} item
 * @returns {item is Item & Position}
 */
export function hasPosition(item) {
  return typeof item.latitude === "number" && typeof item.longitude === "number";
}

/** Returns world coordinates: 0 to 1 from the west and north edges. @param {Position} position */
export function projectPosition({ latitude, longitude }) {
  const radians = clamp(latitude, -MAX_LATITUDE, MAX_LATITUDE) * RADIANS;
  return { x: longitude / 360 + 0.5, y: 0.5 - Math.asinh(Math.tan(radians)) / (2 * Math.PI) };
}

/** @param {Point} point in world coordinates @returns {Position} */
export function unprojectPoint({ x, y }) {
  const latitude = Math.atan(Math.sinh(2 * Math.PI * (0.5 - y))) / RADIANS;
  return { latitude, longitude: (x - 0.5) * 360 };
}

/** Returns the shorter way around the world, so the antimeridian is no edge. @param {number} dx */
export function wrapOffset(dx) {
  return dx - Math.round(dx);
}

/** Returns the ground length of one unit of world coordinates. @param {number} latitude */
export function getWorldMeters(latitude) {
  return 2 * Math.PI * EARTH_RADIUS_METERS * Math.cos(latitude * RADIANS);
}

/** Follows a great circle. @param {Position} origin @param {number} bearing @param {number} meters */
export function computeDestination(origin, bearing, meters) {
  const [latitude, heading] = [origin.latitude * RADIANS, bearing * RADIANS];
  const angle = meters / EARTH_RADIUS_METERS;
  const sinLatitude =
    Math.sin(latitude) * Math.cos(angle) + Math.cos(latitude) * Math.sin(angle) * Math.cos(heading);
  const longitudeOffset = Math.atan2(
    Math.sin(heading) * Math.sin(angle) * Math.cos(latitude),
    Math.cos(angle) - Math.sin(latitude) * sinLatitude,
  );
  return {
    latitude: Math.asin(sinLatitude) / RADIANS,
    longitude: origin.longitude + longitudeOffset / RADIANS,
  };
}
