# `toolweir test` runs these calls through STRATEGY.md, in order, and sends nothing.

- tool: create_campaign
  arguments: { body: { name: Spring sale, channel: search, daily_budget: 500 } }
  expect: allowed

- tool: create_campaign
  arguments: { body: { name: Spring sale, channel: search, daily_budget: 501 } }
  expect: refused

- tool: create_campaign
  arguments: { body: { name: Guaranteed results, channel: search, daily_budget: 50 } }
  expect: refused

- tool: update_campaign
  arguments: { id: cmp_1, body: { lifetime_budget: 18000 } }
  before: { daily_budget: 100, lifetime_budget: 5000 }
  expect: approve

# The rule on a change in budget is only watched, so it stops nothing.
- tool: update_campaign
  arguments: { id: cmp_1, body: { daily_budget: 400 } }
  before: { daily_budget: 100 }
  expect: allowed

- tool: delete_campaign
  arguments: { id: cmp_1 }
  expect: confirm
