import { restoreSettings } from "../undo/captures.ts";
import { type Operations, pagedList } from "./kinds.ts";

const PAGE = { page_id: "id" };
const INCIDENT = { ...PAGE, incident_id: "incidentId" };

export const announcements: Operations = {
  "GET /api/v1/status-pages/{id}/incidents": pagedList(20, {
    name: "list_status_page_incidents",
    description: "List one page of the incidents on a status page.",
    arguments: PAGE,
  }),
  "GET /api/v1/status-pages/{id}/incidents/{incidentId}": {
    name: "get_status_page_incident",
    description: "Get a status page incident with its updates.",
    arguments: INCIDENT,
  },
  "POST /api/v1/status-pages/{id}/incidents": {
    name: "create_status_page_incident",
    description:
      "Announce an incident or maintenance on a status page. " +
      "Subscribers are emailed unless notifySubscribers is false.",
    arguments: PAGE,
  },
  "PUT /api/v1/status-pages/{id}/incidents/{incidentId}": {
    name: "update_status_page_incident",
    description: "Edit a status page incident. To add to its timeline, use post_status_page_incident_update.",
    arguments: INCIDENT,
    undo: restoreSettings("update_status_page_incident"),
  },
  "POST /api/v1/status-pages/{id}/incidents/{incidentId}/updates": {
    name: "post_status_page_incident_update",
    description: "Add an update to a status page incident's timeline and set its status. It can email subscribers.",
    arguments: INCIDENT,
  },
  "POST /api/v1/status-pages/{id}/incidents/{incidentId}/publish": {
    name: "publish_status_page_incident",
    description: "Make a draft incident public. Subscribers are emailed unless notifySubscribers is false.",
    arguments: INCIDENT,
  },
  "POST /api/v1/status-pages/{id}/incidents/{incidentId}/dismiss": {
    name: "dismiss_status_page_incident",
    description: "Delete a draft incident for good, without publishing it.",
    arguments: INCIDENT,
    effect: "destructive",
  },
  "DELETE /api/v1/status-pages/{id}/incidents/{incidentId}": {
    name: "delete_status_page_incident",
    description: "Delete an incident from a status page.",
    arguments: INCIDENT,
  },

  "GET /api/v1/status-pages/{id}/subscribers": pagedList(20, {
    name: "list_status_page_subscribers",
    description: "List one page of a status page's confirmed subscribers.",
    arguments: PAGE,
  }),
  "POST /api/v1/status-pages/{id}/subscribers": {
    name: "add_status_page_subscriber",
    description: "Subscribe an email address to a status page. Its owner is not asked to confirm.",
    arguments: PAGE,
  },
  "DELETE /api/v1/status-pages/{id}/subscribers/{subscriberId}": {
    name: "remove_status_page_subscriber",
    description: "Unsubscribe someone from a status page.",
    arguments: { ...PAGE, subscriber_id: "subscriberId" },
  },
};
