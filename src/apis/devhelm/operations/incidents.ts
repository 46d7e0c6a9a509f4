import { list, type Operations, PAGE_SIZE, pagedList } from "./kinds.ts";

const INCIDENT = { incident_id: "id" };

export const incidents: Operations = {
  "GET /api/v1/incidents": list({
    name: "list_incidents",
    description: "List your own incidents. For those of third-party services, use list_service_incidents.",
    arguments: {
      status: "params.status",
      severity: "params.severity",
      source: "params.source",
      monitor_id: "params.monitorId",
      service_id: "params.serviceId",
      resource_group_id: "params.resourceGroupId",
      tag_id: "params.tagId",
      environment_id: "params.environmentId",
      started_from: "params.startedFrom",
      started_to: "params.startedTo",
      page: "params.page",
    },
    force: { "params.size": PAGE_SIZE },
    defaults: { page: 0 },
  }),
  "GET /api/v1/incidents/{id}": {
    name: "get_incident",
    description: "Get an incident with its updates and linked status page incidents.",
    arguments: INCIDENT,
  },
  "POST /api/v1/incidents": {
    name: "create_incident",
    description: "Open an incident by hand. Notification policies that match it may page people.",
  },
  "POST /api/v1/incidents/{id}/resolve": {
    name: "resolve_incident",
    description: "Mark an incident as resolved, with an optional closing message.",
    arguments: { ...INCIDENT, message: "body.body" },
  },

  "GET /api/v1/forensics/incidents/{id}/timeline": {
    name: "get_incident_timeline",
    description: "Explain an incident: each change of state, the rule evaluations behind it and the policy in force.",
    arguments: INCIDENT,
  },
  "GET /api/v1/forensics/traces/{checkId}": {
    name: "get_check_trace",
    description: "Get the rule evaluations and changes of state that one check caused.",
    arguments: { check_id: "checkId" },
  },
  "GET /api/v1/forensics/policy-snapshots/{hashHex}": {
    name: "get_policy_snapshot",
    description: "Get an incident policy as it once stood, by the hash in an evaluation or a transition.",
    arguments: { hash_hex: "hashHex" },
  },
  "GET /api/v1/forensics/monitors/{id}/rule-evaluations": pagedList(50, {
    name: "list_monitor_rule_evaluations",
    description: "List one page of a monitor's rule evaluations. only_matched keeps those that fired.",
    arguments: { monitor_id: "id", rule_type: "ruleType", only_matched: "onlyMatched", from_: "from" },
  }),
  "GET /api/v1/forensics/monitors/{id}/transitions": pagedList(50, {
    name: "list_monitor_transitions",
    description: "List one page of a monitor's changes of incident state.",
    arguments: { monitor_id: "id", from_: "from" },
  }),
};
