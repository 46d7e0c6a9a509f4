import type { Operation } from "../../../index.ts";
import { restoreSettings } from "../undo/captures.ts";
import { CLAIMS_OWNERSHIP, joinedList, KEEPS_OWNER, list, type Operations } from "./kinds.ts";

const CHANNEL = { channel_id: "id" };
const POLICY = { policy_id: "id" };
const WEBHOOK = { webhook_id: "id" };

const CHANNEL_CREDENTIALS = [
  "accessToken",
  "apiKey",
  "apiToken",
  "appToken",
  "authorizationKey",
  "botToken",
  "customHeaders",
  "routingKey",
  "signingSecret",
  "userKey",
  "webhookUrl",
];

const RETURNS_CHANNEL: Operation = { redact: ["data.displayConfig.customHeaders.*", "data.displayConfig.routingKey"] };
const TAKES_CHANNEL: Operation = {
  ...RETURNS_CHANNEL,
  secretArguments: CHANNEL_CREDENTIALS.map((field) => `body.config.${field}`),
};

export const alerting: Operations = {
  "GET /api/v1/alert-channels": joinedList({
    name: "list_alert_channels",
    description: "List the places that alerts can be sent, such as Slack, email or PagerDuty.",
    arguments: { managed_by: "managedBy" },
    ...RETURNS_CHANNEL,
  }),
  "GET /api/v1/alert-channels/{id}": {
    name: "get_alert_channel",
    description: "Get an alert channel and how its last delivery went. Its credentials are not shown.",
    arguments: CHANNEL,
    ...RETURNS_CHANNEL,
  },
  "POST /api/v1/alert-channels": {
    name: "create_alert_channel",
    description: "Create an alert channel. `config.channelType` decides which other fields `config` takes.",
    ...CLAIMS_OWNERSHIP,
    ...TAKES_CHANNEL,
  },
  "PUT /api/v1/alert-channels/{id}": {
    name: "update_alert_channel",
    description:
      "Replace a channel's name and whole config, credentials included. " +
      "Only a change to an email channel can be undone.",
    arguments: CHANNEL,
    ...KEEPS_OWNER,
    ...TAKES_CHANNEL,
    undo: restoreSettings("update_alert_channel"),
  },
  "DELETE /api/v1/alert-channels/{id}": {
    name: "delete_alert_channel",
    description: "Delete an alert channel. The result counts the notification policies that this changed or disabled.",
    arguments: CHANNEL,
  },
  "POST /api/v1/alert-channels/{id}/test": {
    name: "test_alert_channel",
    description: "Send a real test message through an alert channel.",
    arguments: CHANNEL,
  },

  "GET /api/v1/notification-policies": list({
    name: "list_notification_policies",
    description: "List the policies that decide which incidents go to which alert channels.",
  }),
  "GET /api/v1/notification-policies/{id}": {
    name: "get_notification_policy",
    description: "Get a notification policy with its match rules and escalation steps.",
    arguments: POLICY,
  },
  "POST /api/v1/notification-policies": {
    name: "create_notification_policy",
    description: "Create a notification policy. With no match rules it applies to every incident.",
  },
  "PUT /api/v1/notification-policies/{id}": {
    name: "update_notification_policy",
    description:
      "Change a notification policy. Always send matchRules: a policy without any applies to every incident.",
    arguments: POLICY,
  },
  "DELETE /api/v1/notification-policies/{id}": {
    name: "delete_notification_policy",
    description: "Delete a notification policy.",
    arguments: POLICY,
  },
  "POST /api/v1/notification-policies/{id}/test": {
    name: "test_notification_policy",
    description:
      "Ask whether a policy would match the incident described in `body`. It is a dry run: nobody is notified.",
    arguments: POLICY,
    effect: "read",
  },

  "GET /api/v1/webhooks": joinedList({
    name: "list_webhooks",
    description: "List the endpoints that receive DevHelm's events.",
  }),
  "GET /api/v1/webhooks/{id}": {
    name: "get_webhook",
    description: "Get a webhook endpoint with its events and its count of failed deliveries.",
    arguments: WEBHOOK,
  },
  "POST /api/v1/webhooks": { name: "create_webhook", description: "Register a URL to receive the chosen events." },
  "PUT /api/v1/webhooks/{id}": {
    name: "update_webhook",
    description: "Change a webhook endpoint. Fields left out or null keep their values.",
    arguments: WEBHOOK,
    undo: restoreSettings("update_webhook"),
  },
  "DELETE /api/v1/webhooks/{id}": {
    name: "delete_webhook",
    description: "Delete a webhook endpoint.",
    arguments: WEBHOOK,
  },
  "POST /api/v1/webhooks/{id}/test": {
    name: "test_webhook",
    description: "Send a real test event to a webhook endpoint.",
    arguments: WEBHOOK,
  },
};
