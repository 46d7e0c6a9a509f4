import { restoreSettings } from "../undo/captures.ts";
import { CLAIMS_OWNERSHIP, joinedList, KEEPS_OWNER, list, type Operations } from "./kinds.ts";

const TAG = { tag_id: "id" };
const GROUP = { group_id: "id" };

export const workspace: Operations = {
  "GET /api/v1/environments": list({
    name: "list_environments",
    description: "List environments, such as staging and production, with their variables.",
  }),
  "GET /api/v1/environments/{slug}": { name: "get_environment", description: "Get an environment by its slug." },
  "POST /api/v1/environments": {
    name: "create_environment",
    description: "Create an environment. Keep credentials out of its variables: use create_secret for those.",
  },
  "PUT /api/v1/environments/{slug}": {
    name: "update_environment",
    description: "Change an environment. Fields left out keep their values, and `variables` replaces the whole set.",
    undo: restoreSettings("update_environment"),
  },
  "DELETE /api/v1/environments/{slug}": { name: "delete_environment", description: "Delete an environment." },

  "GET /api/v1/tags": joinedList({ name: "list_tags", description: "List the tags that monitors can carry." }),
  "GET /api/v1/tags/{id}": { name: "get_tag", description: "Get a tag.", arguments: TAG },
  "POST /api/v1/tags": { name: "create_tag", description: "Create a tag." },
  "PUT /api/v1/tags/{id}": { name: "update_tag", description: "Rename or recolour a tag.", arguments: TAG },
  "DELETE /api/v1/tags/{id}": {
    name: "delete_tag",
    description: "Delete a tag, and take it off every monitor.",
    arguments: TAG,
  },

  "GET /api/v1/resource-groups": list({
    name: "list_resource_groups",
    description: "List groups of monitors and services, with the health of each.",
  }),
  "GET /api/v1/resource-groups/{id}": {
    name: "get_resource_group",
    description: "Get a resource group with its members and the settings that they inherit.",
    arguments: { ...GROUP, include_metrics: "includeMetrics" },
  },
  "POST /api/v1/resource-groups": {
    name: "create_resource_group",
    description: "Create a resource group, whose members share defaults and one health status.",
    ...CLAIMS_OWNERSHIP,
  },
  "PUT /api/v1/resource-groups/{id}": {
    name: "update_resource_group",
    description:
      "Replace a resource group's settings: read it first and send every field, since one left out is cleared.",
    arguments: GROUP,
    ...KEEPS_OWNER,
  },
  "DELETE /api/v1/resource-groups/{id}": {
    name: "delete_resource_group",
    description: "Delete a resource group and its memberships.",
    arguments: GROUP,
  },
  "POST /api/v1/resource-groups/{id}/members": {
    name: "add_resource_group_member",
    description: "Add a monitor or a service to a resource group.",
    arguments: GROUP,
  },
  "DELETE /api/v1/resource-groups/{id}/members/{memberId}": {
    name: "remove_resource_group_member",
    description: "Take a member out of a resource group. get_resource_group lists the members.",
    arguments: { ...GROUP, member_id: "memberId" },
  },

  "POST /api/v1/deploy/lock": {
    name: "acquire_deploy_lock",
    description: "Take the workspace's deploy lock. It fails with 409 while the lock is held.",
  },
  "GET /api/v1/deploy/lock": {
    name: "get_current_deploy_lock",
    description: "Get the workspace's deploy lock, or null when nobody holds it.",
  },
  "DELETE /api/v1/deploy/lock/{lockId}": {
    name: "release_deploy_lock",
    description: "Release a deploy lock that you took.",
    arguments: { lock_id: "lockId" },
  },
  "DELETE /api/v1/deploy/lock/force": {
    name: "force_release_deploy_lock",
    description: "Break the deploy lock, whoever holds it. Their deploy may still be running.",
  },
};
