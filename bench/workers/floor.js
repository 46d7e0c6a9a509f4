// The least that a Worker can do for a call: no MCP, and no look at the reply.
export default {
  fetch(request, env) {
    const headers = { authorization: request.headers.get("authorization") };
    return fetch(env.UPSTREAM + new URL(request.url).pathname, { headers });
  },
};
