/** Every kind of record that a tenant keeps. The names are stored and sealed in, so none can ever change. */
export type RecordKind =
  // A key that we issued, by the start of its hash.
  | "key"
  // What an owner allowed an OAuth client.
  | "grant"
  // The tokens of a person who has signed in at the operator's provider, by a hash of their subject.
  | "user"
  // An owner's session in the console.
  | "console_session"
  // What a page's form was answered with, so that a second submission of it gets the same answer.
  | "form_answer"
  // Where the tenant's alerts go, and the secret that signs them.
  | "webhook"
  // A limit that has been alerted about lately, by a hash of what it is.
  | "alerted"
  // The vault: an upstream's key or tokens, by connector.
  | "credential"
  // A token that client credentials were exchanged for, by a hash of them and of what it is for.
  | "access_token"
  // A `_confirm` token, by its hash.
  | "confirmation"
  // A request that waits for a person in the console.
  | "approval"
  // The secrets that a write's reply held and the model did not get.
  | "reveal"
  // The steps of a run that has not finished, by the run's id.
  | "run"
  // The earlier steps of a long script, by the run's id and a number.
  | "run_part"
  // The plan that was agreed to for a script, by the run's id.
  | "run_plan"
  // A script that has been planned, or that stopped for a confirmation before it wrote anything, by its fingerprint.
  | "script"
  // A further `_idempotency_key` under which a run was resumed, by its hash. Its `meta` is the run's id.
  | "run_key"
  // A remote server's task whose end the tenant has not been told of.
  | "task"
  // The redacted result of a task that has ended.
  | "task_end"
  // A value that a connector's `serve` keeps.
  | "store"
  // Our session at an older remote server.
  | "upstream_session"
  // The cookies that a remote server has set, by a hash of the audience and the session.
  | "upstream_cookies"
  // When a remote server last said that one of its lists had changed.
  | "upstream_change"
  // The tool names that a remote server has had to leave to another connector.
  | "yielded_names"
  // Our registration as a client at a remote server's authorization server.
  | "oauth_client"
  // A sign-in to an upstream that has been begun, by the hash of its `state`.
  | "oauth_sign_in"
  // The scope that the next sign-in to a remote server must add.
  | "oauth_scope";

/** A snapshot holds these whole, so that authenticating a read needs no object call. */
export const SNAPSHOT_KINDS: RecordKind[] = ["key", "grant", "credential"];
