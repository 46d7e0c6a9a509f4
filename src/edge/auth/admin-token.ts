import { type Env, isStoredSecret, variable } from "../../core/env.ts";
import { HttpError } from "../http/http-error.ts";

export function adminToken(env: Env): string {
  const token = variable(env, "TOOLWEIR_ADMIN_TOKEN");
  if (token !== undefined) return token;
  const fix = isStoredSecret(env, "TOOLWEIR_ADMIN_TOKEN")
    ? "Its Secrets Store gave no value."
    : "Set it with `wrangler secret put TOOLWEIR_ADMIN_TOKEN`.";
  throw new HttpError(503, `This deployment lacks TOOLWEIR_ADMIN_TOKEN. ${fix}`);
}
