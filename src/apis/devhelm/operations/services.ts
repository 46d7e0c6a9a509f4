import { onePage } from "../replies.ts";
import { restoreSensitivity } from "../undo/captures.ts";
import { list, type Operations } from "./kinds.ts";

const DEPENDENCY = { dependency_id: "id" };
const SERVICE = { slug: "slugOrId" };
const PUBLISHED = { published_only: "publishedOnly" };

export const services: Operations = {
  "GET /api/v1/service-subscriptions": list({
    name: "list_dependencies",
    description: "List the third-party services that you track, with their status.",
  }),
  "GET /api/v1/service-subscriptions/{id}": {
    name: "get_dependency",
    description: "Get a tracked service by its subscriptionId.",
    arguments: DEPENDENCY,
  },
  // DevHelm may answer with a subscription that already existed, which `undoCreates` must not delete.
  "POST /api/v1/service-subscriptions/{slug}": {
    name: "track_dependency",
    description: "Track a third-party service, or one of its components. search_services finds the slug.",
    arguments: { component_id: "body.componentId", alert_sensitivity: "body.alertSensitivity" },
    undo: false,
  },
  "PATCH /api/v1/service-subscriptions/{id}/alert-sensitivity": {
    name: "update_dependency_alert_sensitivity",
    description: "Choose which of a tracked service's incidents send alerts.",
    arguments: { subscription_id: "id", alert_sensitivity: "body.alertSensitivity" },
    undo: restoreSensitivity,
  },
  "DELETE /api/v1/service-subscriptions/{id}": {
    name: "delete_dependency",
    description: "Stop tracking a third-party service.",
    arguments: DEPENDENCY,
  },

  "GET /api/v1/services": {
    name: "search_services",
    description: "Search the catalog of third-party services. While hasNext is true, pass nextCursor as `cursor`.",
    arguments: { query: "search" },
    defaults: { limit: 20 },
    present: onePage,
  },
  "GET /api/v1/services/{slugOrId}": {
    name: "get_service",
    description: "Get a third-party service with its status, main components and recent incidents.",
    arguments: { ...SERVICE, ...PUBLISHED },
    defaults: { summary: true },
  },
  "GET /api/v1/services/{slugOrId}/live-status": {
    name: "get_service_live_status",
    description: "Check whether a third-party service is up right now. The smallest reply for that question.",
    arguments: SERVICE,
  },
  "GET /api/v1/services/summary": {
    name: "get_services_summary",
    description: "Count all third-party services by status, and name those having trouble.",
    arguments: PUBLISHED,
  },
  "GET /api/v1/categories": list({
    name: "list_service_categories",
    description: "List the catalog's categories, with the number of services in each.",
    arguments: PUBLISHED,
  }),
  "GET /api/v1/services/{slugOrId}/components": list({
    name: "list_service_components",
    description: "List a third-party service's components with their status.",
    arguments: { ...SERVICE, group_id: "groupId" },
  }),
  "GET /api/v1/services/{slugOrId}/uptime": {
    name: "get_service_uptime",
    description: "Get a third-party service's uptime over a period.",
    arguments: SERVICE,
    defaults: { period: "30d", granularity: "daily" },
  },
  "GET /api/v1/services/{slugOrId}/incidents/{incidentId}": {
    name: "get_service_incident",
    description: "Get a third-party service's incident with its updates.",
    arguments: { ...SERVICE, incident_id: "incidentId" },
  },
  "GET /api/v1/services/{slugOrId}/days/{date}": {
    name: "get_service_day_rollup",
    description: "Get one day of a third-party service: uptime, affected components and incidents.",
    arguments: SERVICE,
  },
  "GET /api/v1/services/{slugOrId}/components/{componentId}/uptime": list({
    name: "get_component_uptime",
    description: "Get the daily uptime of one component of a third-party service. from_ and `to` replace `period`.",
    arguments: { ...SERVICE, component_id: "componentId", from_: "from" },
    defaults: { period: "30d" },
  }),
  "GET /api/v1/services/{slugOrId}/components/uptime": {
    name: "get_all_components_uptime",
    description: "Get the daily uptime of every component of a third-party service. from_ and `to` replace `period`.",
    arguments: { ...SERVICE, from_: "from" },
    defaults: { period: "30d" },
  },
  "GET /api/v1/services/{slugOrId}/maintenances": list({
    name: "list_service_maintenances",
    description: "List the maintenance that a third-party service has announced.",
    arguments: SERVICE,
  }),
};
