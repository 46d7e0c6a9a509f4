export const HISTORY_TOOL = "toolweir_history";
export const UNDO_TOOL = "toolweir_undo";
export const TASK_TOOL = "toolweir_task";
export const RUN_TOOL = "toolweir_run";

/** The key of structured content under which a result's notes are repeated. */
export const NOTES_KEY = "toolweir/notes";

/** The lean surface's tools, and the built-in connector's. No other tool may be listed under one of these. */
export const RESERVED_NAME = /^(?:status|search|auth|shapeshift|call|toolweir_.*)$/;

/** Any tool accepts these, and none is sent upstream. */
export const OUR_ARGUMENTS = ["_select", "_confirm", "_idempotency_key"];
