// Sets up and tests notification destinations, and shows what was delivered.
import { buildQuery, listAll, requestJson } from "./client.js";
import {
  createBadge,
  createCard,
  createDefinitionList,
  createGroup,
  createNote,
  createTable,
  h,
  setChildren,
} from "./dom.js";
import {
  createButton,
  createField,
  createForm,
  createSelect,
  getFormValues,
  setFormValues,
} from "./forms.js";
import { createAge, createLiveView } from "./live.js";

const POLL_SECONDS = 2;
const RECENT_DELIVERY_COUNT = 5;

/** @type {Record<string, {placeholder: string, help: string}>} */
const FORMATS = {
  ntfy: {
    placeholder: "https://ntfy.sh/TOPIC",
    help: "Subscribe to the same topic in the ntfy app. Anyone who knows a public topic can read it, so choose a long, random name.",
  },
  slack: {
    placeholder: "https://hooks.slack.com/services/…",
    help: "Create an incoming webhook for the channel, and paste its URL.",
  },
  discord: {
    placeholder: "https://discord.com/api/webhooks/ID/TOKEN",
    help: "Create a webhook in the channel's integrations, and paste its URL.",
  },
  telegram: {
    placeholder: "https://api.telegram.org/botTOKEN/sendMessage?chat_id=CHAT",
    help: "Create a bot with @BotFather, and add it to the chat.",
  },
  json: {
    placeholder: "https://example.org/hooks/fire",
    help: "Posts each event as signed JSON, for your own software.",
  },
};

/** @typedef {Webhook & {deliveries: Delivery[]}} Destination */

/** @returns {Promise<Destination[]>} */
async function fetchDestinations() {
  const query = buildQuery({ order: "newest", limit: RECENT_DELIVERY_COUNT });
  /** @param {Webhook} webhook */
  const addDeliveries = async (webhook) => {
    const { items } = await requestJson("GET", `/v1/webhooks/${webhook.id}/deliveries${query}`);
    return { ...webhook, deliveries: items };
  };
  return Promise.all((await listAll("/v1/webhooks")).map(addDeliveries));
}

/** @param {Destination} destination @param {() => Promise<void>} refresh */
function renderDestination(
  { id, name, format, url, events, enabled, pending, deliveries },
  refresh,
) {
  const title = name ?? `${format} ${id}`;
  const sendTest = () => requestJson("POST", `/v1/webhooks/${id}/test`).then(refresh);
  const remove = () =>
    confirm(`Delete ${title}?`) && requestJson("DELETE", `/v1/webhooks/${id}`).then(refresh);
  const rows = deliveries.map((delivery) => [
    delivery.type,
    createBadge(delivery.state),
    delivery.last_attempt_at && createAge(delivery.last_attempt_at),
    delivery.attempts,
    delivery.error,
  ]);
  return createCard(
    title,
    createNote(
      `${format}: ${url}. Events: ${events?.join(", ") ?? "the default set"}. `,
      pending > 0 && `${pending} pending.`,
    ),
    !enabled &&
      h(
        "p",
        { className: "failure" },
        "Disabled, because the receiver no longer exists. A test enables it again.",
      ),
    createTable(
      ["Event", "State", "Last attempt", "Attempts", ""],
      rows,
      "Nothing has been sent yet.",
    ),
    createGroup("row", createButton("Send a test", sendTest), createButton("Delete", remove)),
  );
}

/** @param {string[]} eventTypes @param {() => Promise<void>} refresh */
function renderNewDestinationForm(eventTypes, refresh) {
  const [help, secretNote] = [createNote(), h("div", { role: "status" })];
  const formatField = createSelect("Service", "format", Object.keys(FORMATS));
  const urlField = createField("URL", "url", { type: "url", required: true });
  const eventFields = eventTypes.map((type) => createField(type, type, { type: "checkbox" }));
  const eventSelector = h(
    "details",
    {},
    h("summary", {}, "Only some events"),
    h("fieldset", {}, eventFields),
  );
  /** @param {Record<string, any>} values */
  const add = async ({ url, format, name }) => {
    const events = Object.keys(getFormValues(eventSelector));
    const body = { url, format, name, events: events.length ? events : undefined };
    const { id, secret } = await requestJson("POST", "/v1/webhooks", body);
    setChildren(
      secretNote,
      secret && [createNote("Its signing secret is shown only now:"), h("pre", {}, secret)],
    );
    setFormValues(form, { format });
    await requestJson("POST", `/v1/webhooks/${id}/test`);
    await refresh();
  };
  const showFormatHelp = () => {
    const format = FORMATS[getFormValues(formatField).format];
    help.textContent = format.help;
    urlField.querySelector("input")?.setAttribute("placeholder", format.placeholder);
  };
  formatField.onchange = showFormatHelp;
  showFormatHelp();
  const fields = h(
    "fieldset",
    {},
    formatField,
    createField("Name", "name", { placeholder: "Optional" }),
    urlField,
  );
  const form = createForm("Add and send a test", add, fields, eventSelector);
  return createCard("Add a destination", help, form, secretNote);
}

/** @param {ServerSettings} settings */
function renderServerSettings({ public_url, mqtt }) {
  const mqttState = mqtt && [
    createBadge(mqtt.connected ? "connected" : "disconnected"),
    ` ${mqtt.url} `,
    mqtt.error,
  ];
  return createDefinitionList([
    [
      "Links",
      public_url ?? "Messages have no link to their alert. Start the server with --public-url.",
    ],
    ["MQTT", mqttState ?? "Off. For Home Assistant, start the server with --mqtt-url."],
  ]);
}

/** @type {Page} */
export async function renderNotificationsPage(_, signal) {
  const refresh = () => destinations.refresh();
  /** @param {Destination[]} items @returns {Child} */
  const render = (items) =>
    items.length
      ? items.toReversed().map((item) => renderDestination(item, refresh))
      : createCard("", createNote("There are no destinations yet."));
  /** @type {{element: Node, refresh: () => Promise<void>}} */
  const destinations = await createLiveView(signal, fetchDestinations, render, POLL_SECONDS);
  const settings = await createLiveView(
    signal,
    () => requestJson("GET", "/v1/settings"),
    renderServerSettings,
    POLL_SECONDS,
  );
  const spec = await requestJson("GET", "/openapi.json");
  /** @type {string[]} */
  const eventTypes = spec.components.schemas.EventType.enum;
  const form = renderNewDestinationForm(
    eventTypes.filter((type) => type !== "webhook.test"),
    refresh,
  );
  return [
    h("h1", {}, "Notifications"),
    createGroup(
      "columns",
      h("div", {}, form, createCard("Server", settings.element)),
      destinations.element,
    ),
  ];
}
