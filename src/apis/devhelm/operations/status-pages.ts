import { restoreSettings } from "../undo/captures.ts";
import { CLAIMS_OWNERSHIP, KEEPS_OWNER, list, type Operations } from "./kinds.ts";

const PAGE = { page_id: "id" };
const COMPONENT = { ...PAGE, component_id: "componentId" };
const GROUP = { ...PAGE, group_id: "groupId" };
const DOMAIN = { ...PAGE, domain_id: "domainId" };

export const statusPages: Operations = {
  "GET /api/v1/status-pages": list({ name: "list_status_pages", description: "List the workspace's status pages." }),
  "GET /api/v1/status-pages/{id}": {
    name: "get_status_page",
    description: "Get a status page with its branding and overall status.",
    arguments: PAGE,
  },
  "POST /api/v1/status-pages": {
    name: "create_status_page",
    description: "Create a status page. It is public unless `visibility` says otherwise.",
    ...CLAIMS_OWNERSHIP,
  },
  "PUT /api/v1/status-pages/{id}": {
    name: "update_status_page",
    description: "Change a status page. Fields left out or null keep their values.",
    arguments: PAGE,
    ...KEEPS_OWNER,
    undo: restoreSettings("update_status_page"),
  },
  "DELETE /api/v1/status-pages/{id}": {
    name: "delete_status_page",
    description: "Delete a whole status page. To take it offline instead, update it with enabled: false.",
    arguments: PAGE,
  },
  "PUT /api/v1/status-pages/{id}/layout/reorder": {
    name: "reorder_status_page_layout",
    description: "Set the order of a status page's groups and ungrouped components.",
    arguments: PAGE,
    undo: restoreSettings("reorder_status_page_layout"),
  },

  "GET /api/v1/status-pages/{id}/components": list({
    name: "list_status_page_components",
    description: "List a status page's components with their status.",
    arguments: PAGE,
  }),
  "POST /api/v1/status-pages/{id}/components": {
    name: "create_status_page_component",
    description: "Add a component to a status page. It can follow a monitor or a resource group, or be static.",
    arguments: PAGE,
  },
  "PUT /api/v1/status-pages/{id}/components/{componentId}": {
    name: "update_status_page_component",
    description: "Change a status page component. Fields left out or null keep their values.",
    arguments: COMPONENT,
    undo: restoreSettings("update_status_page_component"),
  },
  "DELETE /api/v1/status-pages/{id}/components/{componentId}": {
    name: "delete_status_page_component",
    description: "Delete a component from a status page.",
    arguments: COMPONENT,
  },
  "PUT /api/v1/status-pages/{id}/components/reorder": {
    name: "reorder_status_page_components",
    description:
      "Reorder a status page's components, or move them between groups. One sent without groupId is ungrouped.",
    arguments: PAGE,
    undo: restoreSettings("reorder_status_page_components"),
  },

  "GET /api/v1/status-pages/{id}/groups": list({
    name: "list_status_page_groups",
    description: "List a status page's groups with the components in each.",
    arguments: PAGE,
  }),
  "POST /api/v1/status-pages/{id}/groups": {
    name: "create_status_page_group",
    description: "Add a group of components to a status page.",
    arguments: PAGE,
  },
  "PUT /api/v1/status-pages/{id}/groups/{groupId}": {
    name: "update_status_page_group",
    description: "Change a status page group. Fields left out or null keep their values.",
    arguments: GROUP,
    undo: restoreSettings("update_status_page_group"),
  },
  "DELETE /api/v1/status-pages/{id}/groups/{groupId}": {
    name: "delete_status_page_group",
    description: "Delete a status page group. Its components stay, ungrouped.",
    arguments: GROUP,
  },

  "GET /api/v1/status-pages/{id}/domains": list({
    name: "list_status_page_domains",
    description: "List a status page's custom domains and how far each is verified.",
    arguments: PAGE,
  }),
  "POST /api/v1/status-pages/{id}/domains": {
    name: "add_status_page_domain",
    description: "Add a custom domain to a status page. The result has the DNS record to create.",
    arguments: PAGE,
  },
  "POST /api/v1/status-pages/{id}/domains/{domainId}/verify": {
    name: "verify_status_page_domain",
    description: "Check a custom domain's DNS record now. `status` is the verdict.",
    arguments: DOMAIN,
    repeatable: true,
  },
  "DELETE /api/v1/status-pages/{id}/domains/{domainId}": {
    name: "remove_status_page_domain",
    description: "Stop serving a status page on a custom domain.",
    arguments: DOMAIN,
  },
};
