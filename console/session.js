// The signed-in role, and the sign-in page.
import { ApiError, clearToken, persistToken, requestJson, setToken } from "./client.js";
import { createCard, createNote, h } from "./dom.js";
import { createField, createForm } from "./forms.js";

/** Set by loadSession(). An operator can view and review; only an admin can change settings. */
export const session = { role: "", isAdmin: false };

/** Throws an ApiError if the stored token is missing or cannot use the console. */
export async function loadSession() {
  const { role } = await requestJson("GET", "/v1/session");
  if (role !== "admin" && role !== "operator") throw new ApiError(403, "not a console token");
  Object.assign(session, { role, isAdmin: role === "admin" });
  // A notification's link opens a new tab, so an operator stays signed in on the device.
  // The admin token lasts only as long as its tab.
  if (role === "operator") persistToken();
}

export function signOut() {
  clearToken();
  location.reload();
}

/** @param {() => Promise<void>} onSubmit called once the entered token is stored */
export function renderSignIn(onSubmit) {
  /** @param {Record<string, any>} values */
  const signIn = ({ token }) => {
    setToken(token.trim());
    return onSubmit();
  };
  const field = createField("Token", "token", {
    type: "password",
    required: true,
    autocomplete: "current-password",
  });
  return [
    h("h1", {}, "Sign in"),
    createCard(
      "",
      createForm("Sign in", signIn, field),
      createNote("Operators use the server's --operator-token, and stay signed in on this device."),
      createNote("The admin token is --token, or else the file “token” in the data directory:"),
      h("pre", {}, "docker compose exec firetower cat /data/token"),
    ),
  ];
}
