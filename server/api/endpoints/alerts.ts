import { alertQuery, alertSettingsInput, silenceInput } from "../../alerts/model/alert.ts";
import { channelInput, deliveryQuery } from "../../alerts/model/channel.ts";
import type { AlertsApi } from "../../model/alerts-api.ts";
import { type EndpointsOf, endpoint } from "../../platform/http/endpoint.ts";
import { pageQuery } from "../../platform/model/paging.ts";

export const ALERT_ENDPOINTS: EndpointsOf<AlertsApi> = {
  listAlerts: endpoint("GET /alerts", "viewer", "List alerts, newest first", { query: alertQuery }),
  getAlertSettings: endpoint("GET /alert-settings", "viewer", "The settings of all alerts"),
  setAlertSettings: endpoint("PUT /alert-settings", "admin", "Replace the settings of all alerts", {
    body: alertSettingsInput,
  }),
  listChannels: endpoint("GET /alert-channels", "viewer", "List channels", { query: pageQuery }),
  addChannel: endpoint("POST /alert-channels", "admin", "Add a channel", { status: 201, body: channelInput }),
  getChannel: endpoint("GET /alert-channels/{id}", "viewer", "One channel, without its secrets"),
  replaceChannel: endpoint(
    "PUT /alert-channels/{id}",
    "admin",
    "Replace a channel, except the secrets that are left out",
    { body: channelInput },
  ),
  removeChannel: endpoint("DELETE /alert-channels/{id}", "admin", "Remove a channel and its deliveries"),
  testChannel: endpoint("POST /alert-channels/{id}/test", "admin", "Send a test message"),
  listDeliveries: endpoint("GET /alert-deliveries", "viewer", "The delivery log", { query: deliveryQuery }),
  retryDelivery: endpoint(
    "POST /alert-deliveries/{id}/retry",
    "operator",
    "Make a pending or failed delivery due now",
    { hasLongId: true },
  ),
  discardDelivery: endpoint(
    "POST /alert-deliveries/{id}/discard",
    "operator",
    "Give up a pending or failed delivery",
    { hasLongId: true },
  ),
  retryFailedDeliveries: endpoint(
    "POST /alert-channels/{id}/retry",
    "operator",
    "Retry all of a channel's failed deliveries",
  ),
  discardFailedDeliveries: endpoint(
    "POST /alert-channels/{id}/discard",
    "operator",
    "Give up all of a channel's failed deliveries",
  ),
  listSilences: endpoint("GET /alert-silences", "viewer", "The silences in force", { query: pageQuery }),
  addSilence: endpoint("POST /alert-silences", "operator", "Silence alerts for a time", {
    status: 201,
    body: silenceInput,
  }),
  endSilence: endpoint("DELETE /alert-silences/{id}", "operator", "End a silence"),
};
